"""The switch for presenter view. It only restyles the page, so the browser keeps it by itself."""

from __future__ import annotations

from components.browser import component


def switch() -> None:
    component("presenter.js", key="presenter", width="content")
