from __future__ import annotations

import click

from graphstep.cli.arguments import database_path, db_option, json_flag
from graphstep.cli.output import Output, printable


@click.command("compare")
@click.argument("run")
@click.argument("other", metavar="RUN")
@db_option
@json_flag
@click.pass_obj
def command(output: Output, run: str, other: str, db: str | None) -> None:
    """Say where two runs first differ. Ids and timings do not count."""
    from graphstep.cli.stored_runs import open_stored_run

    with open_stored_run(output, run, database_path(db)) as stored:
        from graphstep.project.run_functions import compare

        difference = compare(stored.reading(), stored.beside(other).reading())
    if output.as_json:
        output.json({"same": difference is None, "difference": difference})
    elif difference is None:
        output.line("The two runs do the same.")
    else:
        place = (
            f"step {difference['step']}, in {difference['node']}"
            if difference["step"]
            else "their input"
        )
        output.line(printable(f"The two runs part at {place}.\n{difference['diff']}"))
