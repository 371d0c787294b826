"""What the app and a worker agree on besides calls: errors, and how long Stop waits."""

from __future__ import annotations

import traceback

from graphstep import errors
from graphstep.common.secrets import Secrets
from graphstep.errors import GraphstepError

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
