"""Standard output, which holds a command's result and nothing else."""

from __future__ import annotations

import io
import json
import os
import sys
from typing import TextIO

import click

from graphstep.errors import GraphstepError
from graphstep.views import Json

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code not in (9, 10)
}


def printable(text: str) -> str:
    """Text from a graph or a model, with nothing left in it that a terminal would obey."""
    return text.translate(_CONTROLS)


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

    def error(self, error: GraphstepError) -> None:
        if error.details:
            click.echo(printable(error.details), err=True)
        if self.as_json:
            self.json({"error": str(error)})
        else:
            click.echo(f"Error: {printable(str(error))}", err=True)
