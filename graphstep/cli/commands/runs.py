from __future__ import annotations

import time
from contextlib import closing
from pathlib import Path
from typing import get_args

import click

from graphstep.cli.arguments import database_path, db_option, json_flag
from graphstep.cli.output import Output, printable
from graphstep.views import RunCard, Status

_SHOWN = 20
_FIELDS = ("id", "graph", "title", "status", "parent")


@click.command("runs")
@click.option("--graph", "name", metavar="NAME", help="Only those of this graph.")
@click.option("--status", type=click.Choice(get_args(Status)), help="Only those that are so.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help=f"Default: {_SHOWN}, or with --json all."
)
@db_option
@json_flag
@click.pass_obj
def command(
    output: Output, name: str | None, status: str | None, limit: int | None, db: str | None
) -> None:
    """List the stored runs of all projects and programs, newest first."""
    cards = [
        card
        for card in _cards(database_path(db))
        if name in (None, card.graph) and status in (None, card.status)
    ]
    if output.as_json:
        output.json([{field: getattr(card, field) for field in _FIELDS} for card in cards[:limit]])
        return
    shown = cards[: limit or _SHOWN]
    width = max((len(card.graph) for card in shown), default=0)
    for card in shown:
        begun = time.strftime("%Y-%m-%d %H:%M", time.localtime(card.created))
        line = f"{card.id[:8]}  {begun}  {card.status:<11}  {card.graph:<{width}}  {card.title}"
        output.line(printable(line + (f"  (fork of {card.parent[:8]})" if card.parent else "")))
    if len(shown) < len(cards):
        output.line(f"... and {len(cards) - len(shown):,} more. Raise --limit to see them.")
    if not cards:
        output.line("No runs. Make one with `graphstep run GRAPH` or `graphstep exec -- COMMAND`.")


def _cards(db: Path | str) -> list[RunCard]:
    from graphstep.storage.database import Database, is_url
    from graphstep.storage.runs import Runs

    if not is_url(db) and not Path(db).exists():
        return []
    with closing(Database(db)) as database:
        return sorted(Runs(database).all_cards(), key=lambda card: -card.created)
