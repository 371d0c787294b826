"""Reading a database of either kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from graphstep.errors import InputError
from graphstep.foreign import sqlite
from graphstep.foreign.tables import Tables
from graphstep.locations import Location

T = TypeVar("T")


def read(location: Location, work: Callable[[Tables], T]) -> T:
    """Do some work on one consistent view of the database. The work may be repeated."""
    if location.kind == "sqlite":
        return sqlite.read(location.name, work)
    try:
        from graphstep.foreign import postgres
    except ImportError:
        raise InputError(
            "Reading Postgres needs its driver. Install it with `pip install 'psycopg[binary]'`,"
            " in the project's own environment if it has one."
        ) from None
    return postgres.read(location, work)
