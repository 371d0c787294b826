"""Pictures of a user's own files, which are the examples in the manual's pages."""

from __future__ import annotations

import sys

from langgraph.checkpoint.sqlite import SqliteSaver

from bench.app import open_graph
from bench.manual import blocks, tutorials_agent
from bench.screenshot.debugger import INSPECTOR, WORKBENCH
from bench.screenshot.studio import Studio
from graphs.refund_approval import graph as refund_approval


def _watch(studio: Studio, name: str, source: str, *options: str, height: int) -> None:
    folder = studio.new_folder({name: source})
    app = studio.command("exec", *options, "--", sys.executable, name, folder=folder)
    studio.new_page(height).goto(f"{app.url}/runs")


def _shop() -> str:
    return blocks("terminal.md", "python")[0].text


def swallowed(studio: Studio) -> None:
    _watch(studio, "agent.py", tutorials_agent(fixed=False), "--pause", height=720)
    studio.press("Debug it", until="before model")
    studio.press("Step", until="before tools")
    for place in ("ToolRetry", "ToolError", "the tool", "ToolError", "ToolRetry"):
        studio.press("Into", until=place)
    studio.shoot(WORKBENCH)


def retried(studio: Studio) -> None:
    _watch(studio, "agent.py", tutorials_agent(fixed=True), height=620)
    studio.sees("3 steps")
    studio.press("Open", until="finished")
    studio.tab("Layers")
    studio.button("Previous call").click()
    studio.sees("try 3")
    studio.shoot(INSPECTOR)


def watching(studio: Studio) -> None:
    _watch(studio, "shop.py", _shop(), "--break", "discount", height=400)
    studio.button("Debug it").wait_for()
    studio.sees("1 step")
    studio.shoot()


def project(studio: Studio) -> None:
    app = studio.command("open", "shop.py", folder=studio.new_folder({"shop.py": _shop()}))
    open_graph(page := studio.new_page(700), app, "graph")
    page.get_by_role("textbox", name="amount", exact=True).fill("100")
    studio.press("Start", until="step 1")
    studio.press("Continue", until="failed")
    studio.shoot(WORKBENCH)


def threads(studio: Studio) -> None:
    folder = studio.new_folder()
    with SqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
        refunds = refund_approval.copy({"checkpointer": saver})
        for ticket, order in enumerate(("A100", "B123", "C777"), 40):
            refunds.invoke({"order_id": order}, {"configurable": {"thread_id": f"ticket-{ticket}"}})
    app = studio.command("open", folder=folder)
    (page := studio.new_page(560)).goto(f"{app.url}/threads")
    page.get_by_label("SQLite file or Postgres URL").fill("checkpoints.db")
    studio.button("Open").click()
    page.get_by_role("button", name="ticket-42").click()
    studio.sees("waits for an answer")
    studio.shoot()
