from __future__ import annotations

import click

from graphstep.cli.going_on import going_on, run_options
from graphstep.cli.output import Output


@click.command("step")
@click.argument("run")
@click.option("--task", metavar="NAME", help="Which of several waiting tasks goes first.")
@click.option("--over", is_flag=True, help="Run all of a subgraph, and not just its first task.")
@click.option("--out", is_flag=True, help="Run to the end of the subgraph that it is in.")
@run_options
def command(
    output: Output,
    run: str,
    task: str | None,
    over: bool,
    out: bool,
    db: str | None,
    secrets: str | None,
) -> int:
    """Run the next task of RUN. After a failure, run the failed one again."""
    if out and (over or task):
        raise click.UsageError("--out takes neither --over nor --task.")
    with going_on(output, run, db, secrets) as (_, opened):
        from graphstep.cli.running import print_run

        if opened.status == "failed":
            opened.retry()
        elif out:
            opened.step_out()
        else:
            (opened.step_over if over else opened.step)(task)
        return print_run(output, opened)
