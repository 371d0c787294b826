"""The messages between the app and a worker.

A request is `(number, method, arguments)` and its reply `(number, pickled outcome)`, where
the outcome is a value or a `GraphstepError`. Replies come in any order.
"""

from __future__ import annotations

import traceback

from graphstep import errors
from graphstep.common.secrets import Secrets
from graphstep.errors import GraphstepError

PING = "ping"
"""Answered at once, so long as Python can run at all in the worker."""
QUIT = "quit"
"""Not answered: the worker finishes the calls that it has, and ends."""
IMPORTED = -1
"""The number of a reply to no request: a module's file and stamp, as the worker reads it."""

STOP_SECONDS = 2.0
"""How long a stopped run's node may stay busy before its worker is replaced."""


def portable(error: BaseException) -> GraphstepError:
    """An error that the app can read without importing whatever raised it."""
    scrub = Secrets.of_process().scrub
    if isinstance(error, GraphstepError):
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        known: GraphstepError = kind(scrub(str(error)), scrub(error.details))
        return known
    return GraphstepError(
        scrub(f"Something unexpected went wrong: {type(error).__name__}: {error}"),
        scrub("".join(traceback.format_exception(error))),
    )
