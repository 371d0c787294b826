"""Opening a stored run together with its graph, for a command that moves or forks it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from graphstep.cli.arguments import JSON_OR_FILE, database_path, db_option, json_argument, json_flag
from graphstep.cli.graphs import open_in
from graphstep.cli.output import Output
from graphstep.cli.stored_runs import open_database
from graphstep.errors import InputError, RunStateError
from graphstep.project.project import open_project
from graphstep.project.register import known_projects
from graphstep.storage.kept_graphs import kept_graph_id
from graphstep.storage.runs import Runs
from graphstep.worker.programs.origins import origin_of

if TYPE_CHECKING:
    from graphstep.engine.run import Run
    from graphstep.project.opener import Opener

_NO_GRAPH = (
    "The graph `{}` of this run cannot be loaded by name, so the run shows but cannot go on here."
    " Make it a variable of a module that can be imported, or go on in the app while its program"
    " is running."
)


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `going_on` takes."""
    secrets = click.option(
        "--secrets", metavar=JSON_OR_FILE, help="The secrets that the run asks for, by name."
    )
    return secrets(db_option(json_flag(click.pass_obj(function))))


@contextmanager
def going_on(
    output: Output, start: str, db: str | None, secrets: str | None
) -> Iterator[tuple[Opener, Run]]:
    """The run whose id begins so, in its project's interpreter and folder."""
    supplied = json_argument(secrets, "--secrets") if secrets else {}
    if not isinstance(supplied, dict):
        raise InputError('--secrets should be an object, such as {"api_key": "…"}.')
    where = database_path(db)
    with closing(open_database(where)) as database:
        card = Runs(database).card_starting(start)
        project, origin = next(known_projects(database, card.project), None), None
        if project is None:  # It is a watched program's, or was made with `Debugger`.
            origin = origin_of(database, card.project, kept_graph_id(database, card.id))
            if origin is None:
                raise RunStateError(_NO_GRAPH.format(card.graph))
            project = replace(open_project(origin.file), python=origin.python)
    with open_in(output, project, where) as opener, ExitStack() as held:
        from graphstep.cli.running import at_this_terminal

        held.enter_context(at_this_terminal())
        opener = _of_program(opener, card.project, origin.name) if origin else opener
        run = opener.reopen(held, card.id)
        if supplied:
            opener.keep_secrets(run.supply_secrets(supplied))
            held.close()  # A factory is called again, now with them.
            held.enter_context(at_this_terminal())
            run = opener.reopen(held, card.id)
        yield opener, run


def _of_program(opener: Opener, program: str, name: str) -> Opener:
    from graphstep.worker.programs.outside import OutsideLoader, OutsideOpener

    loader = OutsideLoader(
        program, opener.database, lambda _, given: opener.loader.load(name, given)
    )
    return OutsideOpener.beside(loader, opener.models)
