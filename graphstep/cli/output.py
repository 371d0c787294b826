"""The terminal. Standard output holds a command's result and nothing else."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from graphstep.common.secrets import Secrets
from graphstep.errors import GraphstepError, InputError
from graphstep.views import Json

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code not in (9, 10)
}


def printable(text: str) -> str:
    """Text from a graph or a model, with nothing left in it that a terminal would obey."""
    return text.translate(_CONTROLS)


@contextmanager
def progress_bar(runs: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of runs done so far."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=runs, show_pos=True, file=sys.stderr, hidden=hidden) as bar:
        yield lambda done: bar.update(done - bar.pos)


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self._stream: TextIO = sys.stdout
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

    def reserve(self) -> None:
        """From now on, whatever else writes to stdout goes to stderr: subprocesses too."""
        sys.stdout.flush()
        self._stream = os.fdopen(
            os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace"
        )
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def line(self, text: str = "") -> None:
        click.echo(text, self._stream)

    def json(self, document: Json) -> None:
        self.line(json.dumps(document, indent=2))

    @property
    def can_ask(self) -> bool:
        return not self.as_json and sys.stdin.isatty()

    def agree(self, facts: str, question: str, *, unasked: str = "") -> None:
        """Raise unless the user says yes. `unasked` says what to do where nobody can be asked."""
        if not self.can_ask:
            raise InputError(f"{facts} {unasked}")
        if not click.confirm(printable(f"{facts}\n{question}"), err=True):
            raise InputError("Nothing was run.")

    def error(self, error: GraphstepError) -> None:
        scrub = Secrets.of_process().scrub
        if error.details:
            click.echo(printable(scrub(error.details)), err=True)
        if self.as_json:
            self.json({"error": scrub(str(error))})
        else:
            click.echo(f"Error: {printable(scrub(str(error)))}", err=True)
