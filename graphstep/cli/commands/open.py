from __future__ import annotations

import click

from graphstep.cli.arguments import database_path, db_option
from graphstep.projects.project import open_project


@click.command("open")
@click.argument("project", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: the first free one from 8501.",
)
@db_option
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(project: str | None, port: int | None, db: str | None, no_browser: bool) -> None:
    """Open the app, with the gallery and your PROJECT (the default)."""
    from graphstep.launcher import launch

    own = open_project(project) if project else None
    launch(own, port, database_path(db), browser=not no_browser)
