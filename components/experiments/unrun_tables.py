"""Keeping the rows that were added from runs, so that a reload or a restart loses none."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from components.experiments.setup import Setup, experiments_of
from graphstep.errors import GraphstepError, InputError
from graphstep.features.experiments.views import Design, Table, UnrunTable
from graphstep.project.project import Project
from graphstep.views import Json
from graphstep.worker.workspaces import app_projects


def forms(projects: Iterable[Project], graph: str | None = None) -> Iterator[Setup]:
    """A form for each kept table whose graph loads, or for those of one graph."""
    for project in projects:
        for unrun in _kept(project):
            if graph in (None, unrun.variant.graph):
                with suppress(GraphstepError):
                    setup = Setup(project, Design((unrun.variant,)), unrun.table)
                    setup.unrun_key = unrun.key
                    yield setup


def add_row(setup: Setup, row: Mapping[str, Json], origin: str) -> None:
    """Add a row after those that any browser tab has added to this table, and keep them all."""
    kept = _table_of(setup, setup.project)
    if kept and setup.table and len(kept.rows) > len(setup.table.rows):
        setup.table = kept
    setup.add_row(row, origin)
    setup.unrun_key = setup.unrun_key or secrets.token_hex(8)
    assert setup.table
    with suppress(InputError):  # The form says what is wrong with its table or its settings.
        unrun = UnrunTable(setup.unrun_key, setup.entries[0].variant(), setup.table)
        experiments_of(setup.project).keep_unrun(unrun)


def forget(setup: Setup) -> None:
    """The table has been run or discarded. It stays if another browser tab has added to it."""
    for project in app_projects():
        kept = _table_of(setup, project)
        if kept and setup.table and len(kept.rows) <= len(setup.table.rows):
            experiments_of(project).forget_unrun(setup.unrun_key)
    setup.unrun_key = ""


def _table_of(setup: Setup, project: Project) -> Table | None:
    kept = _kept(project) if setup.unrun_key else ()
    return next((each.table for each in kept if each.key == setup.unrun_key), None)


def _kept(project: Project) -> tuple[UnrunTable, ...]:
    try:
        return experiments_of(project).unrun()
    except GraphstepError:  # The list of experiments reports a worker that does not start.
        return ()
