"""Stops: the places inside a task at which a run can pause, such as a layer or a model call.

Code that comes to one offers it to `Task.hold`, and waits for the hold that it may get back.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from graphstep.engine.lines.call_stack import CallStack
from graphstep.engine.scopes import Scope
from graphstep.views import Where


@dataclass(eq=False, kw_only=True)
class Stop:
    task: Scope
    where: Where
    depth: int = 0
    """How many layers and calls of its task it is inside of. Over and Out go by this."""
    is_routine: bool = True
    """Whether Into pauses here. Other stops are there for breakpoints."""
    was_offered: bool = False
    stack: CallStack | None = None
    """The user's frames that led here, once the run has paused."""

    @property
    def is_alone(self) -> bool:
        """Whether its task is known to do nothing else while it waits here."""
        return False

    def further_out(self, how: Literal["over", "out"]) -> StopTest:
        """What Over and Out look for: the next stop of its task that is no deeper, or less."""
        deepest = self.depth - (how == "out")
        return lambda stop: stop.is_routine and stop.task is self.task and stop.depth <= deepest


StopTest: TypeAlias = Callable[[Stop], bool]

enclosing_stop: ContextVar[Stop | None] = ContextVar("graphstep_enclosing_stop", default=None)
"""The stop at the start of the layer or call that the present code runs in."""


def stop_before_call(task: Scope, where: Where) -> Stop:
    """The stop before a model or tool call. At the centre of an agent's layers, it is theirs."""
    outer = enclosing_stop.get()
    if outer is None or outer.task is not task:
        return Stop(task=task, where=where)
    if outer.where.kind != where.kind or outer.was_offered:
        return Stop(task=task, where=where, depth=outer.depth + 1)
    outer.where = replace(outer.where, name=where.name, detail=where.detail)
    return outer


def next_stop(start: Scope) -> StopTest:
    """What Into looks for: any stop of the task that it moves, or of a task around that."""
    around = set(start.chain())
    return lambda stop: stop.is_routine and stop.task in around
