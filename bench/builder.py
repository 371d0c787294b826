"""From an edit in the builder to the new diagram, against a bare Streamlit button.

Each round gives a node a name that it never had, so the draft is checked, saved and laid out anew.
"""

from __future__ import annotations

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import SCREEN, chromium, graphstep, streamlit
from bench.clicks import TIME_CLICK
from graphstep.features.builder.files import DRAFT
from graphstep.views import END, START, Json

_HERE = Path(__file__).parent
_TIME_EDIT = (_HERE / "time_edit.js").read_text(encoding="utf-8")
_SIZES = (10, 100, 300)
_WARM_UP, _ROUNDS = 3, 12


def main() -> None:
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with streamlit(_HERE / "subjects/bare_button.py", folder) as bare, graphstep(folder) as app:
            button = browser.new_page(viewport=SCREEN)
            button.goto(bare.url)
            button.get_by_text("clicks: 0").wait_for()
            pages = {size: browser.new_page(viewport=SCREEN) for size in _SIZES}
            for size, page in pages.items():
                page.goto(f"{app.url}/builder?shared={DRAFT.to_link(_draft(size))}")
                page.locator("[data-node=n0]").click(timeout=120_000)

            clicks: list[float] = []
            edits: dict[int, list[float]] = {size: [] for size in _SIZES}
            for number in range(_WARM_UP + _ROUNDS):
                clicks.append(button.evaluate(TIME_CLICK, "[data-testid=stText]"))
                for size, page in pages.items():
                    edits[size].append(_rename(page, f"round_{number}"))

    base = statistics.median(clicks[_WARM_UP:])
    print(f"Edit to new diagram, median of {_ROUNDS} (targets: 6× at 10 nodes, 1,000 ms at 100)")
    print(f"  {'bare button':<16} {base:6.1f} ms")
    for size, times in edits.items():
        median = statistics.median(times[_WARM_UP:])
        print(f"  {f'{size} nodes':<16} {median:6.1f} ms  {median / base:.2f}×")


def _draft(size: int) -> Json:
    """A chain in which every fifth node has a rule that skips the next."""
    names = [f"n{number}" for number in range(size)]
    stops = [START, *names, END]
    edges = [{"source": stops[n], "target": stops[n + 1]} for n in range(size + 1)]
    edges += [
        {"source": names[n], "target": names[n + 2], "when": "n > 3"} for n in range(0, size, 5)
    ]
    sets = [{"field": "n", "value": "n + 1"}]
    return {
        "version": DRAFT.version,
        "fields": [{"name": "n", "type": "integer", "input": True}],
        "nodes": [{"kind": "set", "name": name, "sets": sets} for name in names],
        "edges": edges,
    }


def _rename(page: Page, name: str) -> float:
    milliseconds = float(page.get_by_label("Name", exact=True).evaluate(_TIME_EDIT, name))
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(100)  # a repaint must not fall into the next timing
    return milliseconds
