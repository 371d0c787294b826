"""Serving the app: to its owner only, whatever Streamlit's settings say, or to a workshop."""

from __future__ import annotations

import errno
import os
import signal
import socket
import sys
import threading
import time
import tomllib
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphstep.common import sharing
from graphstep.common.collector import freeze_gc
from graphstep.errors import InputError
from graphstep.project.bundle import APP_FOLDER
from graphstep.project.project import PROJECT_VARIABLE, Project
from graphstep.server.access import open_in_browser, owners_link
from graphstep.storage.database import Database
from graphstep.worker.programs.attached import programs
from graphstep.worker.programs.meeting import page_link
from graphstep.worker.workspaces import (
    app_projects,
    close_workspaces,
    workspace,
)

if TYPE_CHECKING:
    from graphstep.features.workshop.opening import Plan

_SETTINGS = APP_FOLDER / ".streamlit" / "config.toml"
_USUAL_PORTS = range(8501, 8601)
IDLE_SECONDS = 15 * 60
"""How long an app that a program has started stays, with no program and no page open."""


def launch(
    project: Project | None,
    port: int | None,
    db: Path | str,
    *,
    browser: bool,
    plan: Plan | None = None,
    for_programs: bool = False,
) -> None:
    """Serve the app until Ctrl+C. A taken port or a damaged database raises.

    With a `plan`, it is a workshop. With `for_programs`, a watched program has started it: it
    opens at the runs, and quits by itself once nobody has used it for a while.
    """
    address = tomllib.loads(_SETTINGS.read_text(encoding="utf-8"))["server"]["address"]
    port = _free_port(plan.host if plan else address, port)
    os.environ.pop(sharing.VARIABLE, None)
    with closing(Database(db)) as database:
        opening = plan.open(port, database) if plan else None
        kept = f"Runs are kept in {database.name}. Press Ctrl+C to quit."
    url = opening.own_link if opening else owners_link(f"http://{address}:{port}")
    text = opening.invitation if opening else f"graphstep is at {click.style(url, bold=True)}"
    address = plan.own_address if plan else address
    os.environ["GRAPHSTEP_DB"] = str(db)
    if project:
        os.environ[PROJECT_VARIABLE] = str(project.file)
    # The server passes the signal on once it has stopped; an exit lets the workers close.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        # The worker imports LangGraph while this process imports Streamlit.
        workspace(app_projects()[0])
        lines = filter(None, [text, kept, project.notice if project else ""])
        first_page = page_link(url, "runs") if for_programs else url

        def begin() -> None:
            _await_server(address, port)
            if not plan:
                _take_programs(listening, db, url)
            click.echo("\n".join(lines))
            if for_programs:
                threading.Thread(target=_quit_when_idle, daemon=True).start()
            if browser:
                open_in_browser(first_page)

        with ExitStack() as listening, suppress(KeyboardInterrupt, click.Abort):
            threading.Thread(target=begin, daemon=True).start()
            _serve(port, opening.server_options if opening else [])
    finally:
        close_workspaces()


def _free_port(address: str, wanted: int | None) -> int:
    problem = None
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            with socket.create_server((address, port), family=family) as trial:
                return int(trial.getsockname()[1])
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise InputError(f"This machine has no address {address}. Check --host.") from None
            problem = os.strerror(error.errno or 0)
    raise InputError(f"Port {port} is not available ({problem}). Choose another with --port.")


def _await_server(address: str, port: int) -> None:
    while True:
        with suppress(OSError), socket.create_connection((address, port), timeout=1):
            return
        time.sleep(0.02)


def _take_programs(held: ExitStack, db: Path | str, url: str) -> None:
    try:
        held.enter_context(programs.listening(db, url))
    except OSError as error:
        click.echo(f"Watched programs cannot attach to this app: {error}", err=True)


def _quit_when_idle() -> None:
    while (left := IDLE_SECONDS - programs.idle_seconds()) > 0:
        time.sleep(left)
    signal.raise_signal(signal.SIGTERM)


def _serve(port: int, more: list[tuple[str, object]]) -> None:
    # Settings meant for the user's own Streamlit apps could open this one to the network,
    # or have the browser fetch a theme's fonts. Streamlit has no switch to ignore them.
    for name in [name for name in os.environ if name.startswith("STREAMLIT_")]:
        del os.environ[name]
    # Started as `python -m graphstep`, the user's own `app.py` would be found first.
    sys.path[:] = [str(APP_FOLDER), *(entry for entry in sys.path if entry != str(Path.cwd()))]
    with freeze_gc():
        from graphstep.server import streamlit_internals

        streamlit_internals.check()
        streamlit_internals.read_settings_only_from(_SETTINGS.parent)
        streamlit_internals.skip_component_search()
        streamlit_internals.send_without_delay()
    options = {
        "server.port": port,
        # Headless, Streamlit asks for no e-mail address and leaves the browser to us.
        "server.headless": "true",
        "logger.hideWelcomeMessage": "true",
        "logger.level": "warning",
    }
    flags = [f"--{name}={value}" for name, value in [*options.items(), *more]]
    streamlit_internals.run(APP_FOLDER / "app.py", flags)
