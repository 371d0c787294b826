from __future__ import annotations

import click

from graphstep.cli.arguments import database_path, db_option, json_flag
from graphstep.cli.output import Output


@click.command("show")
@click.argument("run")
@click.option("--at", metavar="N", help="As it was after step N. 0 is the start.")
@click.option("--key", metavar="KEY", help="Print just this key of the state, in full.")
@click.option("--calls", is_flag=True, help="List the model calls and tool calls.")
@click.option("--call", type=int, metavar="N", help="Print model call N, in full.")
@click.option("--tool", type=int, metavar="N", help="Print tool call N, in full.")
@click.option(
    "--only", type=click.Choice(["errors", "slow", "costly"]), help="Narrow the trace to these."
)
@db_option
@json_flag
@click.pass_obj
def command(
    output: Output,
    run: str,
    at: str | None,
    key: str | None,
    calls: bool,
    call: int | None,
    tool: int | None,
    only: str | None,
    db: str | None,
) -> None:
    """Print the trace and the state of RUN, or one value or call in full. No node runs."""
    from graphstep.cli.showing import showing

    if (key is not None) + calls + (call is not None) + (tool is not None) > 1:
        raise click.UsageError("Give one of --key, --calls, --call and --tool.")
    with showing(output, run, at, database_path(db)) as shown:
        if key is not None:
            shown.key(key)
        elif calls:
            shown.calls()
        elif call is not None:
            shown.model_call(call)
        elif tool is not None:
            shown.tool_call(tool)
        else:
            shown.whole(only or "")
