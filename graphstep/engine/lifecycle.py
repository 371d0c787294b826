"""Lifecycle hooks: how a feature takes part in every run without the engine knowing of it."""

from __future__ import annotations

from uuid import UUID

from graphstep.storage.database import Database


class LifecycleHook:
    """Override the moments that matter, and give an instance to `add_hook`."""

    def before_steps(self, database: Database, steps: int) -> None:
        """A run is about to have, or to prepare, so many steps. Raise to refuse that."""

    def seconds_before_task(self, database: Database) -> float:
        """How long an async task of a run in this database should wait before it begins."""
        return 0.0

    def on_token(self, call: UUID, token: object, chunk: object) -> None:
        """A model that the current task calls has streamed a token."""


hooks: list[LifecycleHook] = []


def add_hook(hook: LifecycleHook) -> None:
    """Call the hook for all runs of this process from now on."""
    hooks.append(hook)


def before_steps(database: Database, steps: int) -> None:
    for hook in hooks:
        hook.before_steps(database, steps)
