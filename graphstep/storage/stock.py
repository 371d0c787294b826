"""LangGraph's own savers, working inside our connection and its transactions."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from graphstep.compat.serde import channels_apart
from graphstep.storage.codec import Codec, EncodedCheckpoint
from graphstep.storage.database import Database

_SETTING_UP = "graphstep: setting up checkpoints"


class _InTransaction(SqliteSaver):
    """The stock saver commits each write, and a step must be stored whole or not at all."""

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with closing(self.conn.cursor()) as cursor:
            yield cursor


class Stock:
    def __init__(self, database: Database) -> None:
        self._is_postgres = database.is_postgres
        self.writes = ("checkpoint_writes", "blob") if self._is_postgres else ("writes", "value")
        """The table of writes, and its column of values."""
        with database.reading() as connection:
            self._saver: Any = self._open(database, connection)
        self.next_version: Callable[[str | None, None], str] = self._saver.get_next_version

    def saver(self, connection: Any, serde: SerializerProtocol) -> BaseCheckpointSaver[str]:
        """For a caller that holds the database's lock."""
        self._saver.conn, self._saver.serde = connection, serde
        saver: BaseCheckpointSaver[str] = self._saver
        return saver

    def storable(self, checkpoint: Checkpoint) -> Checkpoint:
        """Postgres keeps each channel by itself, and the plain ones as JSON."""
        frozen: object = checkpoint
        if not self._is_postgres or not isinstance(frozen, EncodedCheckpoint):
            return checkpoint
        apart: Checkpoint = channels_apart(frozen.encoded.data)
        for key, value in apart["channel_values"].items():
            # Its JSON refuses NaN and the zero character, and makes 1e22 an integer.
            if isinstance(value, float) or (isinstance(value, str) and "\0" in value):
                apart["channel_values"][key] = Codec().encode(value)[0]
        return apart

    def _open(self, database: Database, connection: Any) -> Any:
        if not self._is_postgres:
            saver = _InTransaction(connection)
            saver.setup()
            return saver
        from langgraph.checkpoint.postgres import PostgresSaver

        # Its indexes are built concurrently, which would wait for ever on a waiting lock.
        while not database.claim(_SETTING_UP):
            time.sleep(0.05)
        try:
            postgres = PostgresSaver(connection)
            postgres.setup()
        finally:
            database.give_up(_SETTING_UP)
        return postgres


_stocks: WeakKeyDictionary[object, Stock] = WeakKeyDictionary()


def stock_of(database: Database) -> Stock:
    """Its tables are set up once, however many graphs and realms use the database."""
    with database.reading():
        if database.backend not in _stocks:
            _stocks[database.backend] = Stock(database)
        return _stocks[database.backend]
