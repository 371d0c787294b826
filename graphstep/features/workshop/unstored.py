"""Holding to a visitor's limits what runs outside the debugger, as an export's examples do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import Command, Send

from graphstep.errors import InputError
from graphstep.features.workshop.host import VisitorHost
from graphstep.models.providers.running import RunModel, using_model


class _TooManySteps(BaseException):
    """No `Exception`, which a retry would swallow, or an export take for the graph's own."""


class _Counter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, most: int) -> None:
        self._most = most
        self._steps = self._sends = 0

    def on_chain_start(self, *_: Any, tags: list[str] | None = None, **__: Any) -> None:
        self._steps += any(tag.startswith("graph:step:") for tag in tags or ())
        self._check()

    def on_chain_end(self, outputs: Any, **_: Any) -> None:
        """All the `Send`s of a superstep are prepared before the first of them starts."""
        targets = outputs.goto if isinstance(outputs, Command) else outputs
        if isinstance(targets, list | tuple):
            self._sends += sum(isinstance(target, Send) for target in targets)
        self._check()

    def _check(self) -> None:
        if max(self._steps, self._sends) > self._most:
            raise _TooManySteps


@contextmanager
def within_limits(host: VisitorHost) -> Iterator[None]:
    most = host.workshop.limits.steps
    token = var_child_runnable_config.set({"callbacks": [_Counter(most)]})
    try:
        with using_model(RunModel(None, host.models.environment)):
            yield
    except _TooManySteps:
        raise InputError(
            f"An export runs the examples, and in this workshop they may take {most:,} steps in"
            " all. Shorten or remove one."
        ) from None
    finally:
        var_child_runnable_config.reset(token)
