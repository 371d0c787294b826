"""The gallery is an ordinary project, and every graph in it draws completely."""

import json

from graphstep.structure.describe import describe
from graphstep.structure.source import node_source
from graphstep.views import GraphCard


def test_the_two_files_list_the_folder_alike(gallery):
    entries, cards = (
        json.loads((gallery / name).read_text(encoding="utf-8"))["graphs"]
        for name in ("langgraph.json", "graphstep.json")
    )
    assert set(cards) == {file.stem for file in gallery.glob("*.py")}
    assert entries == {
        name: {"path": f"./{name}.py:graph", "description": card["summary"]}
        for name, card in cards.items()
    }
    assert {card["group"] for card in cards.values()} == {
        "Basics",
        "Workflows",
        "Agents",
        "Middleware",
        "Pitfalls",
        "Several agents",
    }


def test_a_graph_has_no_unknown_route_and_code_for_each_node(every_graph, load):
    graph = load(every_graph)
    assert graph.checkpointer is None
    for node in describe(graph, GraphCard(every_graph, "")).topology.nodes:
        assert not node.unknown_route or (every_graph, node.label) == ("swarm", "tools")
        assert node.kind in ("start", "end") or node_source(graph, node.name)


def test_an_example_fits_the_form(every_example, load, example):
    fields = describe(load(every_example[0]), GraphCard("", "")).input_fields
    assert set(example(*every_example)) <= {field.name for field in fields}
