from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from graphstep.cli.arguments import chosen_model, database_path, db_option
from graphstep.errors import InputError
from graphstep.project.project import Project, gallery, open_project

if TYPE_CHECKING:
    from graphstep.features.workshop.opening import Plan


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
@click.option(
    "--debug-port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Let an IDE attach to the project's worker here, through debugpy.",
)
@click.option("--for-programs", is_flag=True, hidden=True)
@click.option("--workshop", is_flag=True, help="Open it to the network, behind a join code.")
@click.option("--host", metavar="H", help="Workshop: the one address to listen on. Default: all.")
@click.option("--url", metavar="URL", help="Workshop: its address as visitors see it.")
@click.option("--lend", metavar="MODEL", help="Workshop: env or PROVIDER:MODEL, for visitors.")
@click.option(
    "--limit", metavar="NAME=N", multiple=True, help="Workshop: such as model_calls=50. Repeat it."
)
@click.option("--new-codes", is_flag=True, help="Workshop: make everyone join with a new code.")
def command(
    project: str | None,
    port: int | None,
    db: str | None,
    no_browser: bool,
    debug_port: int | None,
    for_programs: bool,
    workshop: bool,
    **of_workshop: Any,
) -> None:
    """Open the app, with the gallery and your PROJECT (the default)."""
    from graphstep.server.launcher import launch
    from graphstep.worker.debug_port import open_debug_port

    given = {name: value for name, value in of_workshop.items() if value or value == ""}
    if given and not workshop:
        raise InputError(f"--{min(given).replace('_', '-')} is for a workshop. Add --workshop.")
    if debug_port and workshop:
        raise InputError("--debug-port is not for a workshop: an IDE would pause every visitor.")
    own = open_project(project) if project else None
    if debug_port:
        click.echo(open_debug_port(own or gallery(), debug_port))
    plan = _plan(own, **given) if workshop else None
    launch(
        own, port, database_path(db), browser=not no_browser, plan=plan, for_programs=for_programs
    )


def _plan(
    own: Project | None, lend: str | None = None, limit: tuple[str, ...] = (), **others: Any
) -> Plan:
    from graphstep.features.workshop.opening import Plan
    from graphstep.features.workshop.settings import Limits
    from graphstep.project.environment import model_environment

    lent = chosen_model(lend, model_environment(own.file if own else None), "--lend")
    return Plan(limits=Limits.given(limit), lent=lent, **others)
