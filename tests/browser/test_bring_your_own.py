"""An engineer's project as it is edited, and a real model from its settings to its cost."""

import threading

import pytest
from playwright.sync_api import expect

from bench.app import graphstep
from tests.browser.screens import Workbench, go_to, run_row
from tests.projects.support import code, one_file_project, until, write
from tests.providers.endpoint import Endpoint, Reply

KEY = "sk-0123456789"
SOURCE = """
def fetch(state, config):
    print("<b>user</b>", config["configurable"].get("user_id", "guest"))

def price(state):
    return {"value": 6 // 0}

def ship(state): ...

graph = chain(fetch, price)
"""
FREEZING = """
import re
from langchain_core.language_models import FakeListChatModel

class Paid(FakeListChatModel):
    model_name: str = "costly"

model = Paid(responses=["Hello"])

def ask(state):
    return {"value": model.invoke("Hi").content}

def match(state):
    Path("frozen").touch() or re.match("(a+)+$", "a" * 64 + "b")

graph = chain(ask, match)
"""


@pytest.fixture
def own(visit):
    """A browser of its own, since the choice of model outlasts a page."""
    with visit() as context:
        yield Workbench(context.new_page())


def test_a_failed_run_goes_on_after_its_file_is_mended(own, tmp_path):
    root = one_file_project(tmp_path / "project", SOURCE, "graph")
    with graphstep(tmp_path, root) as app:
        own.page.goto(f"{app.url}/debugger?graph=graph")
        own.page.get_by_text("recursion limit, configurable values").click()
        own.field("configurable.user_id").fill("ada")
        own.start().press("Continue", until="failed in price")
        run_id = own.run_id
        expect(own.tab("Output")).to_contain_text("<b>user</b> ada")

        write(root, {"agent.py": code(SOURCE.replace("6 // 0", "6 // ("))})
        warning = own.page.get_by_role("alert").filter(has_text="not loaded")
        expect(warning).to_contain_text("agent.py, line 28: SyntaxError")
        own.says("failed in price")

        write(root, {"agent.py": code("import nothing_of_the_kind")})
        expect(own.page.get_by_role("alert")).to_contain_text("No module named")

        mended = SOURCE.replace("6 // 0", "6 // 2").replace("price)", "price, ship)")
        write(root, {"agent.py": code(mended)})
        expect(own.page.get_by_text("Your project was reloaded.").last).to_be_visible()
        expect(own.node("ship")).to_be_visible()
        own.press("Retry", until="paused before ship")
        own.tab("State")
        expect(own.value("value")).to_have_text("3")
        assert own.run_id == run_id
        own.tab("Input")
        expect(own.field("configurable.user_id")).to_have_value("ada")


def test_a_graph_shows_its_own_model_and_can_be_stopped_while_it_freezes(own, tmp_path):
    root, page = one_file_project(tmp_path / "project", FREEZING, "graph"), own.page
    with graphstep(tmp_path, root) as app:
        page.goto(f"{app.url}/debugger?graph=graph")
        expect(page.get_by_role("button", name="Model: costly")).to_be_visible()
        own.start().press("Continue")
        until((root / "frozen").exists)
        run_id = own.run_id
        page.reload()
        own.says("step 2")
        expect(own.button("Stop")).to_be_enabled()
        go_to(page, "Runs")
        expect(run_row(page, run_id)).to_contain_text("running")
        page.locator(".st-key-frozen").get_by_role("button", name="Stop").click()
        expect(run_row(page, run_id)).to_contain_text("stopped")


def test_a_real_model_is_set_up_streamed_mended_and_priced(own, app):
    page = own.page

    def settings(now, **typed):
        page.get_by_role("button", name=f"Model: {now}").click()
        page.get_by_role("dialog").get_by_text("Custom", exact=True).click()
        for label, text in typed.items():
            page.get_by_role("dialog").get_by_label(label, exact=True).last.fill(text)

    with Endpoint() as endpoint:
        page.goto(f"{app.url}/debugger?graph=weather_agent")
        expect(own.node("model")).to_be_visible()
        settings("offline", **{"Base URL": endpoint.url, "Model": "huge", "Key": "sk-mistaken"})
        own.press("Test connection")
        expect(page.get_by_role("dialog")).to_contain_text("It offers: big, gpt-4o, small")
        own.field("Model").fill("big")
        own.press("Use this model")
        expect(page.get_by_role("button", name="Model: big")).to_be_visible()
        page.reload()

        endpoint.will(Reply(status=401, message="Not {key}"))
        own.start().press("Continue", until="failed in model")
        expect(own.prompt).to_contain_text("refused the key (401)")
        assert "sk-mistaken" not in page.content() + app.log.read_text()

        settings("big", Key=KEY)
        own.press("Use this model")
        endpoint.will(Reply(("<i>Sunny</i> ", "and ", "warm."), gate=(gate := threading.Event())))
        own.press("Retry with the new settings")
        expect(own.prompt).to_contain_text("<i>Sunny</i> and")
        gate.set()
        own.says("finished")
        assert endpoint.requests[-1].key == KEY

    usage = own.tab("Usage")
    expect(usage.get_by_role("listitem")).to_have_text(["failed1", "2002"])
    own.field("Input price of big").fill("2")
    own.field("Output price of big").fill("cheap")
    own.press("Set price")
    expect(usage).to_contain_text("plain numbers")
    own.field("Output price of big").fill("8")
    own.press("Set price")
    expect(usage.get_by_role("definition").last).to_have_text("0.000456")
