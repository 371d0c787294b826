"""The top of the command line. Its subcommands are the modules of `graphstep.cli.commands`."""

from __future__ import annotations

import os
import pkgutil

import click

from graphstep.cli import commands
from graphstep.cli.consent import YES
from graphstep.common.phrases import suggestion
from graphstep.project.interpreter import choose_python, replace_libraries

_PYTHON = click.Option(
    ["--python"],
    metavar="PATH",
    expose_value=False,
    callback=lambda _context, _option, path: None if path is None else choose_python(path),
    help="The Python that has the project's packages. Default: its .venv, else graphstep's own.",
)
_FALLBACK = click.Option(
    ["--graphstep-libraries"],
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, is_given: replace_libraries() if is_given else None,
    help="Use graphstep's LangGraph in place of the project's. Each run is marked.",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = pkgutil.resolve_name(f"{commands.__name__}.{cmd_name}:command")
        names = {parameter.name for parameter in command.params}
        runs_code = bool(names & {"graph", "run"}) or cmd_name in ("open", "load")
        if runs_code and _PYTHON not in command.params:
            command.params += [_PYTHON, _FALLBACK]
        if "graph" in names and "yes" not in names:
            command.params.append(YES)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Words that name no command are the arguments of `open`."""
        names, word = self.list_commands(ctx), args[0] if args else ""
        if word not in (*names, "--version", *ctx.help_option_names):
            if word.isalpha() and not os.path.exists(word):
                hint = suggestion(word, names)
                raise click.UsageError(f"There is no command or project called {word!r}. {hint}")
            args = ["open", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    options_metavar="",
    subcommand_metavar=(
        "[PROJECT] [--port N] [--db PATH_OR_URL] [--python PATH] [--no-browser]"
        " [--workshop [--host H]] | COMMAND ..."
    ),
)
@click.version_option(package_name="graphstep", message="graphstep %(version)s")
def graphstep() -> None:
    """A playground and step debugger for LangGraph. With no command, it opens the app.

    \b
    PROJECT is a folder, a langgraph.json or a .py file.
    GRAPH is a gallery id, path/file.py:name, path/langgraph.json:id,
    a *.graph.json draft or a *.stack.json stack.
    RUN is the id of a stored run, or the start of one.

    \b
      graphstep                    explore the gallery in your browser
      graphstep exec -- COMMAND    watch the graphs of your own script, server or test
      graphstep .                  debug the project in this folder
      graphstep --workshop         open it to a room (see graphstep open --help)
      graphstep run guarded_agent  run a gallery graph's first example
    """
