from __future__ import annotations

import click

from graphstep.cli.arguments import JSON_OR_FILE, json_argument
from graphstep.cli.going_on import going_on, run_options
from graphstep.cli.output import Output
from graphstep.common.line_views import breakpoint_on
from graphstep.views import Breakpoint, Budget

_KINDS = ("tool", "layer", "change", "when")


@click.command("continue")
@click.argument("run")
@click.option(
    "--break",
    "places",
    metavar="WHERE",
    multiple=True,
    help="Pause at NODE, FILE.py:LINE, tool=NAME, layer=NAME, change=KEY or when=CONDITION."
    " Repeat it. These replace the run's breakpoints.",
)
@click.option("--input", "more", metavar=JSON_OR_FILE, help="A further turn for a finished run.")
@click.option("--max-nodes", type=click.IntRange(1), metavar="N", help="Pause after N more nodes.")
@run_options
def command(
    output: Output,
    run: str,
    places: tuple[str, ...],
    more: str | None,
    max_nodes: int | None,
    db: str | None,
    secrets: str | None,
) -> int:
    """Go on with RUN, to its end, a question or a breakpoint. A failed task runs again first."""
    turn = None if more is None else json_argument(more, "--input")
    with going_on(output, run, db, secrets) as (_, opened):
        from graphstep.cli.running import print_run

        if places:
            opened.breakpoints = [_breakpoint(place) for place in places]
        if more is not None:
            opened.follow_up(turn)
        elif opened.status == "failed":
            opened.retry()
        if opened.status == "paused":
            opened.resume(Budget(nodes=max_nodes))
        return print_run(output, opened)


def _breakpoint(place: str) -> Breakpoint:
    kind, _, name = place.partition("=")
    if kind not in _KINDS:
        return breakpoint_on(place)
    return Breakpoint(**{kind: name})  # type: ignore[arg-type]
