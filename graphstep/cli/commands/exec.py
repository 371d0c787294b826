from __future__ import annotations

import secrets
import signal
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from graphstep.cli.arguments import database_path, db_option
from graphstep.cli.wrapping import Wrapper, become, exit_as, heard
from graphstep.common.line_views import breakpoint_on
from graphstep.errors import InputError

if TYPE_CHECKING:
    from subprocess import Popen

    from graphstep.worker.programs.starting import HeldApp


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.option("--pause", is_flag=True, help="Have each invocation wait before its first node.")
@click.option(
    "--break",
    "nodes",
    metavar="NODE",
    multiple=True,
    help="Pause before this node, or at FILE.py:LINE. Repeat it.",
)
@click.option("--no-app", is_flag=True, help="Only record.")
@click.option("--no-browser", is_flag=True, help="Only print the app's address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="For an app that has to be started. Default: the first free one from 8501.",
)
@db_option
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
def command(
    words: tuple[str, ...],
    pause: bool,
    nodes: tuple[str, ...],
    no_app: bool,
    no_browser: bool,
    port: int | None,
    db: str | None,
) -> NoReturn:
    """Run any COMMAND, and watch every graph that its Python processes invoke.

    \b
      graphstep exec -- python app.py
      graphstep exec --break tools -- uvicorn server:app --reload
    """
    from graphstep.storage.database import Database
    from graphstep.worker.programs.injection import watched_environment
    from graphstep.worker.programs.meeting import Greeting, own_version

    pauses = pause or bool(nodes)
    if no_app and pauses:
        raise InputError("With --no-app nothing could let a paused run go on. Leave one out.")
    place = database_path(db)
    with closing(Database(place)) as database:
        name = database.name
    options = ["--no-browser"] * no_browser + ([] if port is None else [f"--port={port}"])
    held = None if no_app else _app(place, options, is_needed=pauses)
    greeting = Greeting(
        own_version(),
        launch=secrets.token_hex(8),
        pause=pause,
        breakpoints=tuple(asdict(breakpoint_on(node, pending=True)) for node in nodes),
    )
    variables = watched_environment(place, greeting, app=held is not None)
    if held:
        _say(f"runs appear at {click.style(held.app.link('runs'), bold=True)}")
    else:
        _say(f"recording into {name}")
    if held is None or held.process is None:
        become(words, variables)
    wrapper = Wrapper()
    try:
        status = wrapper.run(words, variables)
        if not wrapper.was_told_to_end:
            _stay(held.process, held.app.link("runs"))
    finally:
        for number in heard():
            signal.signal(number, signal.SIG_IGN)
        held.process.terminate()
        held.process.wait()
    exit_as(status)


def _app(db: Path | str, options: list[str], *, is_needed: bool) -> HeldApp | None:
    from graphstep.worker.programs.meeting import VersionMismatch, own_version
    from graphstep.worker.programs.starting import find_or_start

    try:
        return find_or_start(db, own_version(), options)
    except VersionMismatch as mismatch:
        if is_needed:
            raise
        _say(str(mismatch))
        return None


def _stay(app: Popen[bytes], link: str) -> None:
    """Wait for Ctrl+C, or for a signal like it."""
    with suppress(KeyboardInterrupt):
        for number in heard():
            signal.signal(number, signal.default_int_handler)
        if app.poll() is None:
            _say(f"the command has ended. Its runs are at {link}. Press Ctrl+C to quit.")
        app.wait()


def _say(text: str) -> None:
    click.echo(f"graphstep: {text}", err=True)
