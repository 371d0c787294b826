from __future__ import annotations

import json
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.output import Output, printable
from graphstep.common.locations import Location, locate
from graphstep.features.threads.views import Search, ThreadView
from graphstep.views import Json

if TYPE_CHECKING:
    from graphstep.features.threads.tables import Tables

_SHOWN = 50
_ALL = 2**62


@click.command("threads")
@click.argument("db")
@click.argument("thread", required=False)
@click.option("--id", "in_id", metavar="TEXT", help="Only threads with this in their id.")
@click.option("--text", metavar="TEXT", help="Only threads with this in their values or metadata.")
@click.option("--only", type=click.Choice(["interrupted", "failed"]), help="Only such threads.")
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help=f"Default: {_SHOWN}, or all with --json.",
)
@click.option("--at", metavar="CHECKPOINT", help="Show THREAD there. Default: where it was left.")
@json_flag
@click.pass_obj
def command(
    output: Output,
    db: str,
    thread: str | None,
    in_id: str | None,
    text: str | None,
    only: Any,
    limit: int | None,
    at: str | None,
) -> None:
    """List the threads of another program's checkpoint database, or show one.

    DB is a SQLite file or a postgresql:// URL. It is only read, and nothing in it is run.
    """
    if in_id and text:
        raise click.UsageError("Give --id or --text, not both.")
    if thread is None and at:
        raise click.UsageError("--at needs a THREAD.")
    if thread is not None and (in_id or text or only or limit):
        raise click.UsageError("--id, --text, --only and --limit are for the list: give no THREAD.")
    if thread is None:
        search = Search(text or in_id or "", "contents" if text else "id", only)
        (_list_as_json if output.as_json else _list)(output, locate(db), search, limit)
    else:
        _show(output, locate(db), thread, at)


def _list_as_json(output: Output, db: Location, search: Search, limit: int | None) -> None:
    from graphstep.features.threads.source import read

    def counted(tables: Tables) -> list[Json]:
        found = tables.threads(
            search if limit else replace(search, order="id"), None, limit or _ALL
        )
        return [{"thread_id": name, "checkpoints": tables.extent(name)[0]} for name, _ in found]

    output.json(read(db, counted))


def _list(output: Output, db: Location, search: Search, limit: int | None) -> None:
    from graphstep.features.threads.listing import thread_page
    from graphstep.features.threads.source import read

    page = read(db, lambda tables: thread_page(tables, search, size=limit or _SHOWN))
    names = [_one_line(card.id) for card in page.cards]
    width = min(max(map(len, names), default=0), 40)
    for name, card in zip(names, page.cards, strict=True):
        facts = f"{card.status:<11}  {card.checkpoints:>5} checkpoints  {_when(card.updated)}"
        line = f"{click.style(name.ljust(width), bold=True)}  {facts}  {_one_line(card.title)}"
        output.line(line.rstrip())
    if not page.cards:
        click.echo("No thread was found.", err=True)
    elif page.more is not None:
        click.echo("There are more. Raise --limit, or search with --id or --text.", err=True)


def _show(output: Output, db: Location, thread_id: str, at: str | None) -> None:
    from graphstep.analysis.values import renamed
    from graphstep.engine.values.plain import to_plain
    from graphstep.features.threads.overview import overview
    from graphstep.features.threads.source import read
    from graphstep.features.threads.states import values_at
    from graphstep.features.threads.thread import Thread

    def look(tables: Tables) -> tuple[ThreadView, Json]:
        thread = Thread(tables, thread_id)
        point = thread.point(at) if at else thread.heads[-1]
        values = None if thread.unreadable(point) else renamed(values_at(thread, point))
        return overview(thread, point.id, size=_ALL), to_plain(values)

    view, values = read(db, look)
    if output.as_json:
        output.json(_document(view, values))
    else:
        _print(output, view, values)


def _document(view: ThreadView, values: Json) -> Json:
    open_tasks = [task for task in view.tasks if task.outcome != "done"]
    return {
        "thread_id": view.card.id,
        "checkpoints": view.card.checkpoints,
        "status": view.card.status,
        "branches": [branch.head for branch in view.branches],
        "timeline": [asdict(row) for row in view.rows],
        "at": view.at.id,
        "values": values,
        "tasks": [{"name": t.name, "outcome": t.outcome, "error": t.error} for t in view.tasks],
        "interrupts": [{"id": q.id, "value": q.value} for t in open_tasks for q in t.questions],
        "problem": view.problem or None,
    }


def _print(output: Output, view: ThreadView, values: Json) -> None:
    for row in view.rows:
        notes = [*row.outcomes, *(["unreadable"] if row.unreadable else [])]
        notes += [f"branch {n} parts here, to {view.branches[n - 1].head}" for n in row.branches]
        name = "  " * row.depth + (f"{row.path}: " if row.depth else "") + row.label
        mark = ">" if row == view.at else " "
        output.line(_one_line(f"{mark} {row.id}  {name}  {', '.join(notes)}").rstrip())
    output.line()
    lines = [view.problem] if view.problem else []
    lines += [] if values is None else [json.dumps(values, indent=2, ensure_ascii=False)]
    for task in view.tasks:
        asks = [f"asks {json.dumps(q.value, ensure_ascii=False)}" for q in task.questions]
        lines.append(" ".join([f"{task.name}: {task.outcome}", task.error, *asks]).rstrip())
    output.line(printable("\n".join(lines)))


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _when(timestamp: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp)) if timestamp else " " * 16
