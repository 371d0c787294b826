"""The first page of a database's threads: 10,000 of them against 100."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from bench.postgres import new_database, postgres
from graphstep.common.locations import locate
from graphstep.features.threads.listing import PAGE_THREADS, thread_page
from graphstep.features.threads.source import read
from graphstep.features.threads.views import Search

SIZES = (100, 10_000)
LIMIT = 2.0
_ROUNDS = 31
_TURNS = 3


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, postgres() as server:
        kinds: dict[str, Callable[[int], str]] = {
            "SQLite": lambda size: str(Path(folder, f"{size}.db")),
            "Postgres": lambda _: new_database(server),
        }
        for kind, address in kinds.items():
            addresses = [_filled(address(size), size) for size in SIZES]
            rounds = [[_first_page(each) for each in addresses] for _ in range(_ROUNDS)]
            few, many = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(
                f"{kind}: first page of {SIZES[0]:,} threads {few * 1000:.1f} ms, of {SIZES[1]:,}"
                f" {many * 1000:.1f} ms; ratio {many / few:.2f} (at most {LIMIT:g})"
            )


def _first_page(address: str) -> float:
    """From the typed address to the cards, with connecting."""
    begun = time.perf_counter()
    page = read(locate(address), lambda tables: thread_page(tables, Search()))
    seconds = time.perf_counter() - begun
    assert [card.status for card in page.cards] == ["finished"] * PAGE_THREADS
    return seconds


def _filled(address: str, size: int) -> str:
    """One real conversation, and copies of its rows under other ids."""
    builder = StateGraph(MessagesState)
    builder.add_node("reply", lambda state: {"messages": [("ai", "An answer. " * 20)]})
    with _saver(address) as (saver, tables):
        graph = builder.add_edge(START, "reply").compile(saver)
        for _ in range(_TURNS):
            question: Any = {"messages": [("user", "A question? " * 10)]}
            graph.invoke(question, {"configurable": {"thread_id": "0"}})
        for table in tables:
            described = saver.conn.execute(f"SELECT * FROM {table} LIMIT 0").description
            columns = ", ".join(column[0] for column in described[1:])
            saver.conn.execute(
                "WITH RECURSIVE n(i) AS"
                f" (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {size - 1})"
                f" INSERT INTO {table} SELECT CAST(i AS TEXT), {columns} FROM n CROSS JOIN {table}"
            )
        if isinstance(saver, PostgresSaver):
            saver.conn.execute("ANALYZE")  # type: ignore[union-attr]  # as autovacuum soon would
        else:
            saver.conn.commit()
    return address


@contextmanager
def _saver(address: str) -> Iterator[tuple[Any, tuple[str, ...]]]:
    if "://" in address:
        with PostgresSaver.from_conn_string(address) as saver:
            saver.setup()
            yield saver, ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
    else:
        with SqliteSaver.from_conn_string(address) as file:
            yield file, ("checkpoints", "writes")
