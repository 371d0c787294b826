"""An experiment against `graph.batch` on `SqliteSaver`, and the gallery page against its size."""

from __future__ import annotations

import json
import shutil
import statistics
import time
from collections.abc import Callable
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from playwright.sync_api import Page

from bench.app import ROOT, SCREEN, Server, chromium
from graphs.coupon import graph
from graphstep.features.experiments.service import ExperimentService
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import Design, Query, Variant
from graphstep.project.opener import Opener
from graphstep.project.project import gallery

ROUNDS = 3
PAGE_ROUNDS = 9
TARGET = 1.5
# The app, with the gallery of another folder.
_APP = """import pathlib, sys
from graphstep.project import project
project.GALLERY_FOLDER = pathlib.Path(sys.argv.pop())
from graphstep.cli import main
main()"""


def users(rows: int) -> list[str]:
    return [f"U{number:03}" for number in range(rows)]


def plain(rows: int, file: Path) -> None:
    configs: list[RunnableConfig] = [{"configurable": {"thread_id": n}} for n in users(rows)]
    with SqliteSaver.from_conn_string(str(file)) as saver:
        saving = graph.copy({"checkpointer": saver})
        saving.batch([{"user_id": user, "amount": 50} for user in users(rows)], configs)


def experiment(rows: int, file: Path) -> None:
    """From the file's bytes to the report."""
    content = "\n".join(["user_id,amount", *(f"{user},50" for user in users(rows))]).encode()
    opener = Opener(gallery(), file)
    with closing(opener.database):
        service = ExperimentService(opener)
        table = read_table("users.csv", content, ["user_id", "amount"])
        started = service.start(Design((Variant("coupon"),)), table)
        service.wait(started.id, 3600)
        (summary,) = service.report(started.id, Query()).summaries
        assert summary.statuses == {"finished": rows}


def seconds(work: Callable[[int, Path], None], rows: int) -> tuple[float, float]:
    """On the clock and of the processor."""
    with TemporaryDirectory() as folder:
        began, busy = time.perf_counter(), time.process_time()
        work(rows, Path(folder, "runs.sqlite"))
        return time.perf_counter() - began, time.process_time() - busy


def batches() -> None:
    for work in (plain, experiment):
        seconds(work, 10)
    rounds = [(seconds(plain, 1000), seconds(experiment, 1000)) for _ in range(ROUNDS)]
    large = seconds(experiment, 10_000)
    print(f"`coupon` over a table, median of {ROUNDS} interleaved rounds (target: {TARGET}x)")
    for place, kind in enumerate(("clock", "processor")):
        theirs, ours = (statistics.median(each[side][place] for each in rounds) for side in (0, 1))
        print(
            f"{kind:10} 1,000 rows: graph.batch {theirs:.1f} s, experiment {ours:.1f} s"
            f" ({ours / theirs:.2f}x). 10,000 rows: {large[place]:.1f} s"
            f" ({large[place] / ours:.1f}x that)"
        )


def app_with(graphs: int | None, folder: Path) -> tuple[Server, int]:
    shutil.copytree(ROOT / "graphs", folder)
    manifest = json.loads((folder / "langgraph.json").read_bytes())
    cards = json.loads((folder / "graphstep.json").read_bytes())
    kept = list(manifest["graphs"])[:graphs]
    for name, content in (("langgraph.json", manifest), ("graphstep.json", cards)):
        content["graphs"] = {key: content["graphs"][key] for key in kept}
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    for file in folder.glob("lessons/*.toml"):
        head, *lessons = file.read_text(encoding="utf-8").split("[[lesson]]")
        fitting = [each for each in lessons if each.split('"')[1] in kept]
        file.write_text("[[lesson]]".join([head, *fitting]), encoding="utf-8")
        if not fitting:
            file.unlink()
    options = ("--port", "{port}", "--no-browser", str(folder))
    return Server("-c", _APP, *options, folder=folder), len(kept)


def visit(page: Page, app: Server, cards: int) -> float:
    """Milliseconds from asking for the page until its last card is there."""
    page.goto(app.url, wait_until="commit")
    script = "n => document.querySelectorAll('.gs-summary').length === n && performance.now()"
    return float(page.wait_for_function(script, arg=cards).json_value())


def gallery_page() -> None:
    with TemporaryDirectory() as folder, chromium() as browser:
        apps = [app_with(10, Path(folder, "ten")), app_with(None, Path(folder, "all"))]
        page = browser.new_page(viewport=SCREEN)
        page.set_default_timeout(120_000)
        with apps[0][0], apps[1][0]:
            visits = [[visit(page, *app) for app in apps] for _ in range(2 + PAGE_ROUNDS)]
    few, many = map(statistics.median, zip(*visits[2:], strict=True))
    print(
        f"The gallery page, median of {PAGE_ROUNDS} interleaved visits: 10 graphs {few:.0f} ms,"
        f" {apps[1][1]} graphs {many:.0f} ms ({many / few:.2f}x)"
    )


def main() -> None:
    gallery_page()
    with chdir(Path.cwd()):  # an opener enters its project
        batches()
