"""Saying why a graph did not load, and where."""

from __future__ import annotations

import re
import sys
import traceback
from pathlib import Path

from graphstep.common.secrets import Secrets
from graphstep.errors import LoadError
from graphstep.project.interpreter import install_command
from graphstep.project.sources import is_users, place_in

_PROJECTS = Path(__file__).parent
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")


def load_error(graph_id: str, error: BaseException, root: Path) -> LoadError:
    """The cause, the innermost line of the user's own code, and what to try."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and not Path(frame.filename).is_relative_to(_PROJECTS)
    ]
    places = [(frame.filename, frame.lineno) for frame in frames if is_users(frame.filename)]
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        places.append((error.filename, error.lineno))
        cause = f"{type(error).__name__}: {error.msg}"
    where = f" ({place_in(root, *places[-1])})" if places else ""
    details = traceback.TracebackException.from_exception(error)
    details.stack = traceback.StackSummary.from_list(frames)
    message = f"The graph {graph_id!r} did not load{where}. {cause}{_hint(error)}"
    scrub = Secrets.of_process().scrub
    return LoadError(scrub(message), scrub("".join(details.format())))


def _hint(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        # A module's name need not be its package's, and a guess could install a stranger's.
        command = install_command(sys.executable, ["PACKAGE"])
        return (
            f"\nInstall the package that provides it, with `{command}`. If it is the"
            " project's own, list its folder under `dependencies` in langgraph.json."
        )
    if isinstance(error, SystemExit):
        return '\nPut code that runs as a script under `if __name__ == "__main__":`.'
    variable = _VARIABLE.search(str(error))
    if variable and (isinstance(error, KeyError) or variable[0].endswith("_KEY")):
        return (
            f"\nIf {variable[0]} is an environment variable, set it in the project's env file, or"
            " in the shell that starts graphstep."
        )
    return ""
