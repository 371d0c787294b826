"""Reading a database of either kind."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

from graphstep.common.locations import Location
from graphstep.errors import InputError
from graphstep.features.threads import sqlite
from graphstep.features.threads.tables import Tables
from graphstep.project.interpreter import install_command

T = TypeVar("T")


def read(location: Location, work: Callable[[Tables], T]) -> T:
    """Do some work on one consistent view of the database. The work may be repeated."""
    if location.kind == "sqlite":
        return sqlite.read(location.name, work)
    try:
        from graphstep.features.threads import postgres
    except ImportError:
        # Threads are listed by graphstep's own Python, and copied by the project's.
        command = install_command(sys.executable, ["psycopg[binary]"])
        raise InputError(
            f"Reading Postgres needs its driver in {sys.executable}, which does this part."
            f" Install it with `{command}`."
        ) from None
    return postgres.read(location, work)
