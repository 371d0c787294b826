"""The diagram's text, drawn by the Mermaid that Streamlit ships, in real Chromium."""

import functools
import http.server
import random
import shutil
import threading
from pathlib import Path

import pytest
import streamlit
from playwright.sync_api import sync_playwright

from graphstep.structure.merge import merge
from graphstep.structure.mermaid import diagram
from graphstep.views import Edge, Node, Topology

STATIC = Path(streamlit.__file__).parent / "static"
NAMES = [
    "PIIMiddleware[email].before_model", "end", "class", "subgraph", "分类", 'say "hi"', "it's",
    "<b>", "<b>bold</b>", "<br>", "<img src=x>", "a < b > c", "`code`", "`", "#", "#35;", "#quot;",
    "%%", "%%{init: {'theme': 'dark'}}%%", "two\nlines", "back\\nslash", "$$x^2$$", "fa:fa-car",
    "**bold**", "_it_", "- item", "1. one", "# title", "[a](b)", "a & b", "&amp;", "&lt;", "&#60;",
    "a-->b", "a|b", "(x)", "{x}", "a;b", "e1@-->", "direction LR", "style a:#f00;", 'a="b"',
    "click n0", "---", "😀", "__error_handler__x", "a/b", "\\", "ﬂ°°60¶ß", "a\u00a0b",
    " ", "",
]  # fmt: skip

DRAW = """async ([file, text]) => {
  const mermaid = (await import(file)).t.default;
  mermaid.initialize({startOnLoad: false, securityLevel: "strict", htmlLabels: false,
                      layout: "dagre", maxEdges: 10000, maxTextSize: 1e7});
  const canvas = document.getElementById("canvas");
  canvas.innerHTML = (await mermaid.render("d", text)).svg;
  const all = (selector) => [...canvas.querySelectorAll(selector)];
  const shown = (element) => element.textContent;
  return {
    boxes: Object.fromEntries([
      ...all("g.node").map((g) => [g.id.match(/n\\d+/)[0], shown(g)]),
      ...all("g.cluster").map((g) => [g.id.match(/n\\d+/)[0], shown(g)]),
    ]),
    labels: Object.fromEntries(all("g.edgeLabel [data-id]").map((g) => [g.dataset.id, shown(g)])),
    arrows: all("path.flowchart-link").map((path) => path.dataset.id),
    dashed: all("path.edge-pattern-dotted").map((path) => path.dataset.id),
    foreign: all("img, a, i, b, foreignObject, [font-weight=bold], [font-style=italic]").length,
  };
}"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def render():
    handler = functools.partial(QuietHandler, directory=STATIC)
    script = next(STATIC.glob("static/js/mermaid.core.*.js")).relative_to(STATIC).as_posix()
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/static/")  # any page of that origin
        # Mermaid's chunk imports Streamlit's main one, which insists on a root to mount in.
        page.set_content('<div id="root" hidden></div><div id="canvas"></div>')
        yield lambda drawing: page.evaluate(DRAW, [f"/{script}", drawing.text])
        browser.close()
        server.shutdown()


def visible(text):
    """Mermaid wraps lines at spaces, a word joiner has no width, and U+02BA looks like `"`."""
    return "".join(text.replace("\u2060", "").replace("\u02ba", '"').split())


def check_names(render, names):
    """Each name is drawn as a node, as the title of a subgraph and as an edge's label."""
    inner = Topology((Node("x", "x"),), ())
    nodes = [Node(f"{kind}{n}", name) for n, name in enumerate(names) for kind in ("box", "group")]
    edges = [Edge(f"box{n}", f"group{n}", True, name) for n, name in enumerate(names)]
    groups = {f"group{n}": inner for n in range(len(names))}
    drawing = diagram(merge(Topology(tuple(nodes), tuple(edges)), subgraphs=groups))
    drawn = render(drawing)
    shown = [drawn["boxes"].get(drawing.nodes[node.name], "") for node in nodes]
    shown += [drawn["labels"].get(drawing.edges[e.source, e.target], "") for e in edges]
    meant = [node.label for node in nodes] + [edge.label for edge in edges]
    assert [(a, b) for a, b in zip(meant, shown, strict=True) if visible(a) != visible(b)] == []
    assert drawn["foreign"] == 0


def test_a_box_holds_exactly_its_name(render):
    names = ['say "hi"', "PIIMiddleware[email].before_model", "<b>", "end", "#1 & 50%", "style"]
    drawing = diagram(Topology(tuple(Node(name, name) for name in names), ()))
    assert render(drawing)["boxes"] == {drawing.nodes[name]: name for name in names}


def test_awkward_names_show_as_written(render):
    check_names(render, NAMES)


@pytest.mark.parametrize("seed", range(3))
def test_random_names_show_as_written(render, seed):
    rng = random.Random(seed)
    pieces = NAMES + list("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ n")
    check_names(render, ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(20)])


@pytest.mark.parametrize("folded", [set(), {"outer/inner"}, {"outer"}])
def test_every_shape_and_arrow_draws(render, folded):
    def chain(middle, *more):
        nodes = (Node("s", "s", kind="start"), middle, Node("e", "e", kind="end"), *more)
        name = middle.name
        return Topology(nodes, (Edge("s", name), Edge(name, name, True, "again"), Edge(name, "e")))

    inner = chain(Node("leaf", "leaf", deferred=True), Node("job", "job", kind="task"))
    outer = merge(chain(Node("inner", "inner")), subgraphs={"inner": inner})
    root = chain(Node("outer", "outer", unknown_route=True), Node("fix", "fix", kind="handler"))
    topology = merge(root, subgraphs={"outer": outer}, edges=[("outer/inner/leaf", "fix")])
    drawing = diagram(topology, folded)
    drawn = render(drawing)
    assert set(drawn["boxes"]) == set(drawing.nodes.values())
    assert set(drawn["arrows"]) == set(drawing.edges.values())
    dashed = {drawing.edges.get((e.source, e.target)) for e in topology.edges if e.conditional}
    assert set(drawn["dashed"]) == dashed - {None}
    assert "route unknown" in drawn["boxes"][drawing.nodes["outer"]]
