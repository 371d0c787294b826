"""The commands and their options."""

from __future__ import annotations

import os
from pathlib import Path

import click

from graphstep.cli.arguments import find_graph, json_argument
from graphstep.cli.output import Output, printable
from graphstep.errors import InputError
from graphstep.projects.environment import apply_env
from graphstep.projects.manifest import suggestion
from graphstep.projects.project import gallery, open_project
from graphstep.views import Budget, Example

_json_flag = click.option(
    "--json", is_flag=True, expose_value=False, help="Print one JSON document, and nothing else."
)
_db_option = click.option(
    "--db",
    metavar="PATH",
    help="The SQLite file for runs. Default: $GRAPHSTEP_DB, else your user data folder.",
)


class _AppByDefault(click.Group):
    """Words that name no command are the arguments of `open`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--version", *ctx.help_option_names):
            word = args[0] if args else ""
            if word.isalpha() and not os.path.exists(word):
                hint = suggestion(word, self.commands)
                raise click.UsageError(f"There is no command or project called {word!r}. {hint}")
            args = ["open", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_AppByDefault,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    options_metavar="",
    subcommand_metavar="[PROJECT] [--port N] [--db PATH] [--no-browser] | COMMAND ...",
)
@click.version_option(package_name="graphstep", message="graphstep %(version)s")
def graphstep() -> None:
    """A playground and step debugger for LangGraph. With no command, it opens the app.

    \b
    PROJECT is a folder, a langgraph.json or a .py file.
    GRAPH is a gallery id, path/file.py:name or path/langgraph.json:id.

    \b
      graphstep                    explore the gallery in your browser
      graphstep .                  debug the project in this folder
      graphstep run guarded_agent  run a gallery graph's first example
    """


@graphstep.command("open")
@click.argument("project", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: the first free one from 8501.",
)
@_db_option
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def open_app(project: str | None, port: int | None, db: str | None, no_browser: bool) -> None:
    """Open the app, with the gallery and your PROJECT (the default)."""
    from graphstep.launcher import launch

    launch(open_project(project) if project else None, port, _database(db), browser=not no_browser)


@graphstep.command("list")
@click.argument("project", required=False)
@_json_flag
@click.pass_obj
def list_graphs(output: Output, project: str | None) -> None:
    """List the graphs of PROJECT, or of the gallery. Runs none of their code."""
    cards = (open_project(project) if project else gallery()).cards
    if output.as_json:
        output.json([{"id": card.id, "title": card.title} for card in cards])
        return
    if not cards:
        click.echo(f"No graph was recognised. Name yours, as in {project}:graph.", err=True)
    width = max((len(card.id) for card in cards), default=0)
    for card in cards:
        about = card.summary if card.title == card.id else card.title
        name = click.style(printable(card.id), bold=True) + " " * (width - len(card.id))
        output.line(f"{name}  {printable(about)}".rstrip())


@graphstep.command()
@click.argument("graph")
@_json_flag
@click.pass_obj
def draw(output: Output, graph: str) -> None:
    """Print GRAPH as a Mermaid diagram."""
    project, card = find_graph(graph)
    output.reserve()
    apply_env(project.manifest)
    from graphstep.cli.draw import draw_graph

    draw_graph(output, project, card.id)


@graphstep.command()
@click.argument("graph")
@click.option("--input", metavar="JSON_OR_@FILE", help="Default: the graph's first example.")
@click.option("--context", metavar="JSON_OR_@FILE", help="The run's context.")
@click.option("--config", metavar="JSON_OR_@FILE", help='Such as {"recursion_limit": 10}.')
@click.option(
    "--answer",
    "answers",
    metavar="JSON_OR_@FILE",
    multiple=True,
    help="The answer to an interrupt. Repeat it, in the order asked.",
)
@_db_option
@click.option("--max-nodes", type=click.IntRange(1), metavar="N", help="Pause after N nodes.")
@click.option(
    "--max-model-calls", type=click.IntRange(1), metavar="N", help="Pause after N model calls."
)
@_json_flag
@click.pass_obj
def run(
    output: Output,
    graph: str,
    input: str | None,
    context: str | None,
    config: str | None,
    answers: tuple[str, ...],
    db: str | None,
    max_nodes: int | None,
    max_model_calls: int | None,
) -> int:
    """Run GRAPH to its end, or to a question. The run is kept, to open in the app."""
    project, card = find_graph(graph)
    if input is not None:
        base = Example("", json_argument(input, "--input"))
    else:
        base = card.examples[0] if card.examples else Example("", {})
    job = Example(
        base.title,
        base.input,
        base.context if context is None else json_argument(context, "--context"),
        base.config if config is None else json_argument(config, "--config"),
    )
    values = [json_argument(answer, "--answer") for answer in answers]
    database = _database(db)
    output.reserve()
    apply_env(project.manifest)
    from graphstep.cli.run import run_graph

    budget = Budget(max_nodes, max_model_calls)
    return run_graph(output, project, card.id, job, values, budget, database)


def _database(db: str | None) -> Path:
    """In full, since the working directory is about to become the project's."""
    from graphstep.storage.database import default_path

    if db is not None and (not db or "://" in db):
        raise InputError("--db should be the path of a SQLite file.")
    return (Path(db) if db else default_path()).expanduser().absolute()
