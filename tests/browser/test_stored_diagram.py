"""A second launch shows the diagram of the first while the project is still being imported."""

import json

import pytest
from playwright.sync_api import expect

from bench.app import Workshop, graphstep
from tests.browser.screens import Workbench

SOURCE = """
import pathlib, time
from typing import TypedDict
from langgraph.graph import START, StateGraph

while pathlib.Path(__file__).with_name("hold").exists():
    time.sleep(0.02)

class State(TypedDict):
    text: str

graph = StateGraph(State).add_node({name!r}, lambda state: {{}}).add_edge(START, {name!r}).compile()
"""
MARKUP = "<img src=x onerror=alert(1)></script></body>"
ADDRESS = "/debugger?graph=slow"
DIAGRAM = {"text": "a", "layout": "<svg/>", "picture": "<p>Kept</p>", "style": ""}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "slow.py").write_text(SOURCE.format(name=MARKUP))
    (folder / "langgraph.json").write_text(json.dumps({"graphs": {"slow": "slow.py:graph"}}))
    return folder


def _nodes(page, within):
    """Where each node's outline is, once the camera has come to rest."""
    page.evaluate("() => new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
    return {
        node.get_attribute("data-node"): node.locator("> *").first.bounding_box()
        for node in page.locator(f"{within} [data-node]").all()
    }


def test_the_stored_diagram_stands_in_until_the_live_one_or_an_error(visit, project, tmp_path):
    app, hold = graphstep(tmp_path, project), project / "hold"
    with visit(app.url) as context:
        page = context.new_page()
        stored, bench = page.locator(".gs-stored"), Workbench(page)
        with app, page.expect_response(lambda reply: reply.request.method == "PUT"):
            bench.open("slow")
        page.goto("about:blank")

        hold.touch()
        with app:
            fetched = []
            page.on("request", lambda request: fetched.append(request.url))
            page.goto(ADDRESS)
            expect(stored).to_contain_text("Loading the graph")
            expect(stored.get_by_role("switch")).to_have_count(0)
            before = _nodes(page, ".gs-stored")
            assert MARKUP in before

            page.get_by_role("link", name="Gallery").click()
            expect(stored).to_have_count(0)
            page.get_by_role("link", name="slow", exact=True).first.click()
            expect(stored).to_be_visible()

            hold.unlink()
            bench.says("ready")
            expect(stored).to_have_count(0)
            assert _nodes(page, ".stApp") == {
                name: pytest.approx(place, abs=3) for name, place in before.items()
            }
            assert [url for url in fetched if "mermaid" in url] == []
            assert "gs-stored-layout" in (again := page.request.get(ADDRESS).text())
            assert "Loading the graph" not in again
            page.goto("about:blank")

        hold.touch()
        (project / "slow.py").write_text(SOURCE.format(name="renamed") + "\nbroken")
        with app:
            page.goto(ADDRESS)
            expect(stored).to_be_visible()
            hold.unlink()
            expect(page.get_by_role("alert").first).to_contain_text("broken")
            expect(stored).to_be_hidden()

            (project / "slow.py").write_text(SOURCE.format(name="renamed"))
            expect(bench.node("renamed")).to_be_visible()
            assert MARKUP not in _nodes(page, "body")
            page.goto("about:blank")


def test_a_damaged_cache_or_a_bad_request_does_no_harm(visit, tmp_path):
    with graphstep(tmp_path) as app, visit(app.url) as context:
        put, get = context.request.put, context.request.get
        assert put("/stored-diagram", data=DIAGRAM).status == 400
        assert put("/stored-diagram?graph=coupon", data=[1]).status == 400
        assert put("/stored-diagram?graph=coupon", data=DIAGRAM).status == 204
        assert "Kept" in get("/debugger?graph=coupon").text()
        assert "Kept" not in get("/debugger?graph=triage").text()

        (file,) = (tmp_path / "cache").rglob("*.json")
        file.write_text("{")
        assert get("/debugger?graph=coupon").ok
        for number in range(101):
            put(f"/stored-diagram?graph=graph{number}", data=DIAGRAM)
        assert len(list(file.parent.iterdir())) == 100
        assert not file.exists()


def test_a_workshop_takes_no_diagram_from_a_visitor(visit, tmp_path):
    with Workshop(folder=tmp_path) as app, visit(app.url) as context:
        assert context.request.get(f"/?code={app.code}").ok
        assert context.request.put("/stored-diagram?graph=coupon", data=DIAGRAM).status == 405
        assert "Kept" not in context.request.get("/debugger?graph=coupon").text()
