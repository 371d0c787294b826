"""Failures that can be switched on for the offline model and for tools."""

from __future__ import annotations

import functools
import re
import threading
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, StructuredTool

FaultKind = Literal["timeout", "outage", "refusal"]

_REMEMBERED_CALLS = 10_000
_MESSAGE = re.compile(r"(.+) (?:timed out|is unavailable) \(a simulated fault\)\.")
_lock = threading.Lock()


@dataclass
class Tally:
    """How often each call has failed so far."""

    failures: Counter[int] = field(default_factory=Counter)
    replayed: Counter[str] = field(default_factory=Counter)

    def count_replayed(self, error: BaseException) -> None:
        """A recorded error was raised again. If a fault made it, that was one of its times."""
        if found := _MESSAGE.fullmatch(str(error)):
            self.replayed[found[1]] += 1


_everyones = Tally()
tally: ContextVar[Tally | None] = ContextVar("fault_tally", default=None)
"""A debugger gives each task its own: a fork has the ids of a source that may be in mid-retry."""


@dataclass(frozen=True)
class Fault:
    """Each call fails `times` times and then works. With `times=None` it never works.

    A `timeout` raises `TimeoutError` and an `outage` raises `ConnectionError`, both at once.
    A `refusal` is for a model: it replies with a refusal block, as providers do.
    """

    kind: FaultKind
    times: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(FaultKind):
            raise ValueError(
                f"A fault is a 'timeout', an 'outage' or a 'refusal', not {self.kind!r}."
            )
        if self.times is not None and self.times < 0:
            raise ValueError(f"A fault cannot happen {self.times} times.")

    def strike(self, who: str, call: str) -> bool:
        """Raise or say to refuse, unless this call has already failed often enough in this task."""
        if self.times is not None and not _fails_again(who, call, self.times):
            return False
        if self.kind == "refusal":
            return True
        if self.kind == "timeout":
            raise TimeoutError(f"{who} timed out (a simulated fault).")
        raise ConnectionError(f"{who} is unavailable (a simulated fault).")


def failing(tool: BaseTool, fault: Fault) -> BaseTool:
    """A copy of a tool made by `@tool` from a plain function, with this fault and no other."""
    if not isinstance(tool, StructuredTool) or tool.func is None:
        raise TypeError(f"`{tool.name}` was not made by @tool from a plain function.")
    if fault.kind == "refusal":
        raise ValueError("Only a model can refuse. A tool's fault is a 'timeout' or an 'outage'.")
    function = getattr(tool.func, "without_fault", tool.func)

    @functools.wraps(function)
    def with_fault(*args: Any, **kwargs: Any) -> Any:
        # Injected arguments, such as the runtime, differ from try to try.
        given = {name: value for name, value in kwargs.items() if name in tool.args}
        fault.strike(f"The tool {tool.name}", repr((args, given)))
        return function(*args, **kwargs)

    vars(with_fault)["without_fault"] = function
    return tool.model_copy(update={"func": with_fault, "coroutine": None})


def _fails_again(who: str, call: str, times: int) -> bool:
    # The namespace ends in the task's id.
    settings = ensure_config().get("configurable", {})
    key = hash((str(settings.get("thread_id")), settings.get("checkpoint_ns"), who, call))
    counts = tally.get() or _everyones
    with _lock:
        failures = counts.failures
        failures[key] += counts.replayed.pop(who, 0)
        if failures[key] >= times:
            del failures[key]
            return False
        failures[key] += 1
        if len(failures) > _REMEMBERED_CALLS:  # those that nobody tried again
            del failures[next(iter(failures))]
        return True
