"""What the workbench's tabs keep in the address, each under its name, to outlast a reload."""

from __future__ import annotations

from collections.abc import Mapping

from components.workbench.inspector import Bookmark, all_tabs
from components.workbench.session import Session
from graphstep.errors import GraphstepError


def bookmarks_in(query: Mapping[str, str]) -> dict[str, str]:
    return {name: query[name] for name in _by_tab() if query.get(name)}


def bookmarks_of(session: Session) -> dict[str, str]:
    return {name: text for name, each in _by_tab().items() if (text := each.write(session))}


def read_bookmarks(session: Session, query: Mapping[str, str]) -> None:
    for name, bookmark in _by_tab().items():
        text = query.get(name)
        if text and text != bookmark.write(session):
            try:
                bookmark.read(session, text)
            except GraphstepError as error:
                session.errors["run"] = error


def _by_tab() -> dict[str, Bookmark]:
    return {tab.name: tab.bookmark for tab in all_tabs() if tab.bookmark}
