from __future__ import annotations

import click

from graphstep.cli.arguments import JSON_OR_FILE, json_argument
from graphstep.cli.going_on import going_on, run_options
from graphstep.cli.output import Output
from graphstep.errors import RunStateError
from graphstep.views import Budget


@click.command("answer")
@click.argument("run")
@click.argument("answers", metavar=f"{JSON_OR_FILE}...", nargs=-1, required=True)
@run_options
def command(
    output: Output, run: str, answers: tuple[str, ...], db: str | None, secrets: str | None
) -> int:
    """Answer the questions of RUN in the order asked, and go on to its end or its next one."""
    values = [json_argument(answer, "The answer") for answer in answers]
    with going_on(output, run, db, secrets) as (_, opened):
        from graphstep.cli.running import drive, print_run

        if opened.status != "interrupted":
            raise RunStateError(f"This run is {opened.status}, and has asked nothing.")
        drive(opened, values, Budget())
        return print_run(output, opened)
