"""Errors whose text is written for the user, and is shown as it stands."""

from __future__ import annotations


class GraphstepError(Exception):
    """Something that the user can mend. `details` is a traceback, where there is one."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class InputError(GraphstepError, ValueError):
    """An input, answer, edit or expression was refused. Nothing was stored."""


class UnknownNameError(InputError):
    """A breakpoint names a node, tool or key that cannot be found in the graph's code."""


class NotFoundError(GraphstepError, LookupError):
    """There is no such graph, run, snapshot or key."""


class RunStateError(GraphstepError):
    """The run cannot do that now, such as a step after its end."""


class SecretsNeededError(RunStateError):
    """The run used secrets, which are never stored, and needs them again to go on."""


class StorageError(GraphstepError):
    """The database cannot be opened, read or written."""


class UnavailableError(StorageError):
    """The database is full, locked, read-only or out of reach. Nothing is wrong with its data."""


class LoadError(GraphstepError):
    """A project or one of its graphs cannot be loaded."""


class UnsupportedError(LoadError):
    """The project's Python or LangGraph cannot be stepped. graphstep's own could stand in."""


class WorkerError(GraphstepError):
    """The worker process did not start, or ended unexpectedly."""
