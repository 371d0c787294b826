"""From a layer's switch to the new diagram, against a bare Streamlit button.

Mermaid's layout is most of a toggle. The page keeps layouts, and begins one when the pointer
reaches a switch, so there are three cases. Each round has layers with new names, which no cache
can hold.
"""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import SCREEN, chromium, graphstep, streamlit
from bench.clicks import TIME_CLICK

_HERE = Path(__file__).parent
_TIME_TOGGLE = (_HERE / "time_toggle.js").read_text(encoding="utf-8")
_POINTING_MS = 300
_WARM_UP, _ROUNDS = 2, 12
_TARGET = 6.0


def main() -> None:
    times: defaultdict[str, list[list[float]]] = defaultdict(list)
    clicks = []
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with streamlit(_HERE / "subjects/bare_button.py", folder) as bare, graphstep(folder) as app:
            button, lab = browser.new_page(viewport=SCREEN), browser.new_page(viewport=SCREEN)
            button.goto(bare.url)
            button.get_by_text("clicks: 0").wait_for()
            lab.goto(f"{app.url}/middleware?preset=guarded")
            lab.get_by_role("button", name="PII[email] redact").click(timeout=120_000)
            lab.get_by_label("Pattern").fill(r"\d{8}")
            for number in range(_WARM_UP + _ROUNDS):
                clicks.append(button.evaluate(TIME_CLICK, "[data-testid=stText]"))
                for case, milliseconds in _toggles(lab, number):
                    times[case].append(milliseconds)

    click = statistics.median(clicks[_WARM_UP:])
    print(f"A toggle, median of {_ROUNDS}, against a bare button of {click:.1f} ms")
    print(f"  {'':<30}{f'the diagram (target {_TARGET:.0f}×)':>24}{'the whole lab':>24}")
    for case, each in times.items():
        medians = map(statistics.median, zip(*each[_WARM_UP:], strict=True))
        print(f"  {case:<30}", *(f"{ms:13.1f} ms {ms / click:5.2f}×" for ms in medians))


def _toggles(page: Page, number: int) -> Iterator[tuple[str, list[float]]]:
    switch = page.get_by_role("switch", name="Summarization", exact=True)
    _rename_layer(page, f"pointed_{number}")
    switch.hover()
    page.wait_for_timeout(_POINTING_MS)
    yield f"new, pointed at for {_POINTING_MS} ms", switch.evaluate(_TIME_TOGGLE)
    page.mouse.move(0, 0)
    _rename_layer(page, f"sudden_{number}")
    yield "new, with no warning", switch.evaluate(_TIME_TOGGLE)
    for _ in range(2):  # twice, so that the next round begins as this one did
        _settle(page)
        again = switch.evaluate(_TIME_TOGGLE)
    yield "seen before", again
    _settle(page)


def _rename_layer(page: Page, name: str) -> None:
    _settle(page)
    page.get_by_label("Type", exact=True).fill(name)
    page.keyboard.press("Enter")
    page.wait_for_selector(f"[data-node*='[{name}]']")
    _settle(page)


def _settle(page: Page) -> None:
    page.wait_for_selector(".gs-lab:not([data-waiting])")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(100)  # a repaint must not fall into the next timing
