"""From a click on Step to the lit node, against a bare Streamlit button.

All pages are open at once and are clicked in turn, so that they meet the same noise.
"""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page

from bench.app import SCREEN, Server, chromium, graphstep, open_graph, press, streamlit

SUBJECTS = Path(__file__).parent / "subjects"
TIME_CLICK = (Path(__file__).parent / "time_click.js").read_text(encoding="utf-8")
LIT = "[aria-current=step]"
_WARM_UP, _ROUNDS = 3, 30
_TARGET = 2.0


def main() -> None:
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with (
            streamlit(SUBJECTS / "bare_button.py", folder) as bare,
            graphstep(folder, SUBJECTS / "rings.py") as app,
        ):
            page = browser.new_page(viewport=SCREEN)
            page.goto(bare.url)
            page.get_by_role("button", name="Step").wait_for()
            rings = {f"{n} nodes": (started(browser, app, f"ring_{n}"), LIT) for n in (8, 50, 200)}
            compare_clicks({"bare button": (page, "[data-testid=stText]"), **rings})


def started(browser: Browser, app: Server, graph: str, message: str = "") -> Page:
    page = browser.new_page(viewport=SCREEN)
    page.set_default_timeout(300_000)
    open_graph(page, app, graph)
    if message:
        page.get_by_role("textbox", name="messages").fill(message)
    press(page, "Start", until="step 1")
    return page


def time_click(page: Page, selector: str, button: str = "Step") -> float:
    """Milliseconds from a click on a button to the frame in which the selected element changes."""
    took: float = page.evaluate(TIME_CLICK, {"selectors": selector, "name": button})
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(100)  # the inspector follows, and must not slow the next one
    return took


def compare_clicks(subjects: Mapping[str, tuple[Page, str]]) -> None:
    """Print each subject's median, and its ratio to the first's."""
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for _ in range(_WARM_UP + _ROUNDS):
        for name, (page, selector) in subjects.items():
            times[name].append(time_click(page, selector))
    medians = {name: statistics.median(each[_WARM_UP:]) for name, each in times.items()}
    base = next(iter(medians.values()))
    print(f"Click to next frame, median of {_ROUNDS} (target: at most {_TARGET:.0f}× the first)")
    for name, median in medians.items():
        print(f"  {name:<16} {median:6.1f} ms  {median / base:.2f}×")
