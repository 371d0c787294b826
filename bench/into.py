"""From a click on Into to the lit ring, against a bare Streamlit button clicked in turn."""

from __future__ import annotations

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.app import SCREEN, chromium, graphstep, press, streamlit
from bench.clicks import SUBJECTS, started, time_click

_CALLS = 3
"""Model and tool calls to walk through. The first is to warm up."""
_RINGS = 14
"""From the outermost of seven layers to the centre, and back."""
_TARGET = 2.0


def main() -> None:
    intos: list[float] = []
    clicks: list[float] = []
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with (
            streamlit(SUBJECTS / "bare_button.py", folder) as bare,
            graphstep(folder, SUBJECTS / "onion.py") as app,
        ):
            button = browser.new_page(viewport=SCREEN)
            button.goto(bare.url)
            button.get_by_role("button", name="Step").wait_for()
            page = started(browser, app, "onion", "What is the weather in Paris?")
            for _ in range(_CALLS):
                press(page, "Into", until="Layer1, going in")
                page.wait_for_selector('[data-layer="Layer1"][data-lit="in"]')
                for _ in range(_RINGS):
                    clicks.append(time_click(button, "[data-testid=stText]"))
                    intos.append(time_click(page, "[data-lit]", "Into"))
                press(page, "Into", until="paused before")
    base, ours = (statistics.median(times[_RINGS:]) for times in (clicks, intos))
    print(f"Click to next frame, median of {len(intos) - _RINGS} (target: at most {_TARGET:.0f}×)")
    print(f"  bare button          {base:6.1f} ms")
    print(f"  Into, to the lit ring {ours:5.1f} ms  {ours / base:.2f}×")
