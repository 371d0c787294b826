import subprocess
import sys

from graphstep.structure.merge import merge
from graphstep.structure.mermaid import diagram
from graphstep.views import Edge, Node, Topology

INNER = Topology((Node("p", "p"), Node("q", "q")), (Edge("p", "q"),))
OUTER = Topology(
    (Node("a", "a", deferred=True), Node("sub", "sub")),
    (Edge("a", "sub", kind="join"), Edge("sub", "a", True, "again"), Edge("sub", "sub", True)),
)
NESTED = merge(OUTER, subgraphs={"sub": INNER}, edges=[("sub/q", "a")])


def test_the_text_of_an_open_subgraph():
    assert diagram(NESTED).text.splitlines() == [
        "flowchart TB",
        '  n0("a<br>(deferred)")',
        '  subgraph n1 ["sub"]',
        "    direction TB",
        '    n2("p")',
        '    n3("q")',
        "  end",
        '  n0 e0@-->|"join"| n1',
        '  n1 e1@-.->|"again"| n0',
        "  n1 e2@-.-> n1",
        "  n2 e3@--> n3",
        "  n3 e4@-.-> n0",
    ]


def test_a_folded_subgraph_stands_for_all_that_is_in_it():
    drawing = diagram(NESTED, {"sub"})
    assert drawing.nodes == {"a": "n0", "sub": "n1", "sub/p": "n1", "sub/q": "n1"}
    assert drawing.edges == {
        ("a", "sub"): "e0",
        ("sub", "a"): "e1",
        ("sub", "sub"): "e2",
        ("sub/q", "a"): "e1",
    }
    assert "subgraph" not in drawing.text


def test_the_app_can_draw_without_importing_langgraph():
    program = (
        "import sys, graphstep.structure.mermaid, graphstep.structure.merge, graphstep.models;"
        "sys.exit(any(name.startswith('lang') for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
