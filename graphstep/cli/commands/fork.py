from __future__ import annotations

from contextlib import ExitStack

import click

from graphstep.cli.arguments import JSON_OR_FILE, json_argument
from graphstep.cli.going_on import going_on, run_options
from graphstep.cli.output import Output
from graphstep.errors import InputError


@click.command("fork")
@click.argument("run")
@click.option("--at", metavar="N", help="After step N. 0 is the start. Default: the present.")
@click.option("--set", "edits", metavar=JSON_OR_FILE, help="Keys, each with its whole new value.")
@click.option("--unset", metavar="KEY", multiple=True, help="Take a key's value away. Repeat it.")
@click.option("--route", is_flag=True, help="Have the last routers read the edited state.")
@click.option("--ask-model", is_flag=True, help="Reuse none of the model's recorded replies.")
@click.option("--run-tools", is_flag=True, help="Reuse none of the tools' recorded results.")
@click.option("--run-tool", metavar="NAME", multiple=True, help="The same, for one tool.")
@run_options
def command(
    output: Output,
    run: str,
    at: str | None,
    edits: str | None,
    unset: tuple[str, ...],
    route: bool,
    ask_model: bool,
    run_tools: bool,
    run_tool: tuple[str, ...],
    db: str | None,
    secrets: str | None,
) -> int:
    """Make a new run that is paused at a place in RUN, with its state edited or not."""
    values = {} if edits is None else json_argument(edits, "--set")
    if not isinstance(values, dict):
        raise InputError('--set should be an object, such as {"amount": 10}.')
    with going_on(output, run, db, secrets) as (opener, source), ExitStack() as held:
        from graphstep.analysis.inspector import Inspector
        from graphstep.cli.running import print_run
        from graphstep.common.places import Places

        index = -1 if at is None else Places(Inspector(source).timeline().moments).index(at)
        fork = source.fork(
            source.history()[index].id,
            values,
            unset=unset,
            route=route,
            replay=not ask_model,
            run_tools=run_tools or run_tool,
        )
        return print_run(output, opener.take_over(held, fork))
