"""The inspector. Only the tab in view asks the worker for anything."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from components.markup import render
from components.workbench import tabs
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.worker.freezing import FrozenError


@dataclass(frozen=True)
class Bookmark:
    """What a tab keeps in the debugger's address, under the tab's name, to outlast a reload."""

    write: Callable[[Session], str]
    """A blank leaves it out of the address."""
    read: Callable[[Session, str], None]
    """Anyone may have written the text. A `GraphstepError` shows above the run."""


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    order: int
    render: Callable[[Session], str]
    """Gives the tab's HTML, from a template."""
    before_start: str = ""
    """If given, this is shown in place of `render` until there is a run."""
    shown: Callable[[Session], bool] = lambda _: True
    count: Callable[[Session], int] = lambda _: 0
    """A number beside its title."""
    marks: Callable[[Session], Sequence[Mark]] = lambda _: ()
    """Drawn on the diagram while the tab is in view."""
    stays: bool = False
    """Whether the tab stays in the page while hidden, so that what is typed there is kept."""
    bookmark: Bookmark | None = None


@cache
def all_tabs() -> tuple[Tab, ...]:
    """Importing the tabs also registers their handlers."""
    modules = pkgutil.iter_modules(tabs.__path__, f"{tabs.__name__}.")
    found = (import_module(module.name).TAB for module in modules)
    return tuple(sorted(found, key=lambda tab: tab.order))


def _is_shown(tab: Tab, session: Session) -> bool:
    return session.offers(tab.name) and tab.shown(session)


def shown_tabs(session: Session) -> list[Tab]:
    return [tab for tab in all_tabs() if _is_shown(tab, session)]


def tab_in_view(session: Session) -> Tab:
    """The chosen tab, or else the first. The diagram waits for this, so it asks no other tab."""
    chosen_first = sorted(all_tabs(), key=lambda tab: tab.name != session.tab)
    return next(tab for tab in chosen_first if _is_shown(tab, session))


def strip(session: Session) -> str:
    counted = [(each, each.count(session)) for each in shown_tabs(session)]
    return render("tabs", tabs=counted, in_view=tab_in_view(session))


def panel(session: Session) -> str:
    tab = tab_in_view(session)
    if tab.stays:
        return ""
    if session.run is None and tab.before_start:
        return render("empty", text=tab.before_start)
    try:
        return tab.render(session)
    except FrozenError:
        return render("empty", text="This shows again once the node ends, or you press Stop.")
    except GraphstepError as error:
        return render("error", message=str(error), details=error.details)
