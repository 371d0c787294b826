"""The memory of the app and its worker together, after a first visit's worth of use."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from bench.app import SCREEN, chromium, graphstep, open_graph, press

_RUNS = 10
_TARGET_MB = 400


def main() -> None:
    with TemporaryDirectory() as folder, graphstep(Path(folder)) as app, chromium() as browser:
        page = browser.new_page(viewport=SCREEN)
        page.goto(app.url)
        page.get_by_role("link", name="Try guarded_agent").wait_for()
        open_graph(page, app, "guarded_agent")
        for _ in range(_RUNS):
            press(page, "Start", until="step 1")
            press(page, "Continue", until="interrupted")
            press(page, "Approve", until="paused")
            press(page, "Continue", until="finished")
            for tab in page.get_by_role("tab", include_hidden=True).all():
                tab.dispatch_event("click")
        page.goto(f"{app.url}/runs")
        page.get_by_text(f"{_RUNS} runs").wait_for()
        server, *workers = (process.memory_info().rss / 1e6 for process in app.processes())
    print(f"Resident memory after {_RUNS} runs of guarded_agent (target: under {_TARGET_MB} MB)")
    print(f"  app {server:.0f} MB + worker {sum(workers):.0f} MB = {server + sum(workers):.0f} MB")
