from __future__ import annotations

from pathlib import Path

import click

from graphstep.cli.arguments import database_path, db_option, json_flag
from graphstep.cli.output import Output, printable
from graphstep.cli.stored_runs import open_stored_run
from graphstep.common.files import replacing


@click.command("save")
@click.argument("run")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--stock", is_flag=True, help="Write all its checkpoints, for SqliteSaver to open.")
@db_option
@json_flag
@click.pass_obj
def command(output: Output, run: str, file: Path, stock: bool, db: str | None) -> None:
    """Write RUN, with its forks, to a run file. RUN is an id, or the start of one."""
    file, where = file.expanduser().absolute(), database_path(db)
    if file.exists() and Path(where).exists() and file.samefile(where):
        raise click.UsageError("FILE is the database itself. Name another.")
    with open_stored_run(output, run, where) as stored, replacing(file) as new:
        run_id = stored.card.id
        if stock:
            from graphstep.storage.codec import Codec
            from graphstep.storage.stock import save_stock

            count = save_stock(stored.database, Codec(stored.database).keeper, run_id, new)
            facts: dict[str, object] = {"checkpoints": count}
            lines = [f"Wrote {count:,} checkpoints to {file}, with the thread id {run_id}."]
        else:
            from graphstep.project.run_files.exporting import export_run
            from graphstep.project.run_files.records import inexact_in

            new.write_bytes(content := export_run(stored.resources(), run_id))
            inexact = inexact_in(content)
            facts = {"inexact": [{"key": key, "class": kind} for key, kind in inexact]}
            lines = [f"Wrote {file}. Read it before you share it: it has the whole run."]
            lines += [f"It does not carry the {kind} in `{key}` exactly." for key, kind in inexact]
    if output.as_json:
        output.json({"run": run_id, "file": str(file), **facts})
    else:
        output.line(printable("\n".join(lines)))
