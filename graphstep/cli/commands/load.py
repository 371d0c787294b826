from __future__ import annotations

from pathlib import Path

import click

from graphstep.cli.arguments import database_path, db_option, json_flag
from graphstep.cli.graphs import open_in
from graphstep.cli.output import Output, printable
from graphstep.cli.stored_runs import project_with
from graphstep.errors import InputError
from graphstep.project.project import open_project


@click.command("load")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--project",
    metavar="PROJECT",
    help="Where its graph is. Default: this folder, the gallery or a known project that has it.",
)
@db_option
@json_flag
@click.pass_obj
def command(output: Output, file: Path, project: str | None, db: str | None) -> None:
    """Add the runs of a run FILE to yours. Nothing in the file is run."""
    from graphstep.project.run_files.records import RUN_FILE_LIMIT, graph_in

    try:
        with file.expanduser().open("rb") as stream:
            content = stream.read(RUN_FILE_LIMIT + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    graph, where = graph_in(content), database_path(db)
    chosen = open_project(project) if project else project_with(graph, where)
    with open_in(output, chosen, where) as opener:
        from graphstep.engine.recorded import RECORDED
        from graphstep.project.run_files.importing import import_into
        from graphstep.project.run_files.records import inexact_in

        card = import_into(opener.loader, content)
        inexact = inexact_in(content)
    can_go_on = not card.graph.startswith(f"{RECORDED}:")
    if output.as_json:
        listed = [{"key": key, "class": kind} for key, kind in inexact]
        facts = {"run": card.id, "graph": graph, "title": card.title, "status": card.status}
        output.json(facts | {"can_go_on": can_go_on, "inexact": listed})
        return
    output.line(printable(f"Loaded run {card.id} of `{graph}` ({card.status}) into {chosen.name}."))
    for key, kind in inexact:
        output.line(printable(f"The file does not carry the {kind} in `{key}` exactly."))
    if not can_go_on:
        output.line("Its graph is not there, so it shows but cannot go on. Name its --project.")
