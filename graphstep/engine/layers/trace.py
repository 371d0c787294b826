"""The layer trace: what each layer of an agent did in a step, kept as a note of that step.

A note is `{"layers": [[name, hooks]], "node": name, "events": [...]}`. An event has a `kind`
(`hook`, `pass`, `centre` or `return`) and only what is news: differences, an error, a jump.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import TracebackType
from typing import Any, Self, TypeVar

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from graphstep.common.findings import HOOKS
from graphstep.common.secrets import scrubbed_logger
from graphstep.compat.agents import Recipe, jumps_of, takes_part
from graphstep.compat.graphs import AnyGraph
from graphstep.compat.layers import hook_layers
from graphstep.engine.failures import summary
from graphstep.engine.layers import request_summary as sights
from graphstep.engine.layers.request_summary import Sight
from graphstep.engine.layers.retries import Cause, reported, why_not_retried
from graphstep.engine.notes import current_task, note
from graphstep.errors import GraphstepError
from graphstep.storage.database import Database

TOPIC = "layers"
MOST_EVENTS = 500
"""For one step. A layer may try again without end."""
_UNRECOGNISED = (
    "An agent of this graph is built in a way that graphstep does not recognise, so its layers"
    " are not traced. It runs as it always does."
)

_log = scrubbed_logger(__name__)
_T = TypeVar("_T")


def trace_layers() -> None:
    """Trace every agent that the debugger runs from now on."""
    hook_layers(_Tracing())


@contextmanager
def reading_trace(database: Database, run_id: str) -> Iterator[None]:
    """A note that came in a run file may be anything."""
    try:
        yield
    except GraphstepError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise database.damaged(f"a layer trace of run {run_id}") from error


class _Tracing:
    def running(self) -> tuple[AnyGraph, str] | None:
        task = current_task()
        return (task.frame.loop.graph, task.pregel.name) if task else None

    def tracer(self, recipe: Recipe, node: str) -> _Trace:
        return _Trace(recipe, node)

    def unrecognised(self) -> None:
        if task := current_task():
            with task.execution.monitor:
                task.execution.recorder.notice(_UNRECOGNISED)


class _Span:
    """Tells `ended` the result or the error, and lets both through as they are."""

    def __init__(self, ended: Callable[[Any, BaseException | None], None]) -> None:
        self.result: Any = None
        self._ended = ended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        _harmlessly(partial(self._ended, self.result, error), None)


class _Trace:
    def __init__(self, recipe: Recipe, node: str) -> None:
        task = current_task()
        assert task is not None
        self.scrub = task.execution.settings.scrub
        self.hidden: BaseException | None = None
        """The failure that the result on its way out stands for."""
        self.recipe = recipe
        self._events: list[dict[str, Any]] = []
        self._passed: tuple[object, Sight] | None = None
        layers = [
            [layer.name, sum(takes_part(layer, hook) << bit for bit, hook in enumerate(HOOKS))]
            for layer in recipe.layers
        ]
        self._note: dict[str, Any] = {"layers": layers, "node": node, "events": self._events}

    def begin(self) -> None:
        note(TOPIC, self._note)

    def add(self, kind: str, layer: int | None, **news: Any) -> None:
        if len(self._events) < MOST_EVENTS:
            self._events.append(
                {"kind": kind, "layer": layer} | {k: v for k, v in news.items() if v}
            )
        else:
            self._note["cut"] = True

    def passing(self, request: Any) -> Sight:
        sight = _harmlessly(partial(sights.of_request, request), Sight("something unusual"))
        self._passed = (request, sight)
        return sight

    def receiving(self, request: Any) -> Sight:
        """A layer receives just what the one before it passed, so one look serves both."""
        if (passed := self._passed) and passed[0] is request:
            return passed[1]
        sight = self.passing(request)
        self._note.setdefault("given", sight.in_words(self.scrub))
        return sight

    def changes(self, before: Sight, after: Sight) -> dict[str, Any]:
        found = [] if before == after else sights.differences(before, after, self.scrub)
        return {"changes": found, "now": found and after.in_words(self.scrub)}

    def trouble(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, GraphBubbleUp):
            return {"left": "asks" if isinstance(error, GraphInterrupt) else "parent"}
        return {"error": summary(error, self.scrub)}

    def hook(self, layer: int, hook: str, state: Any) -> _Span:
        before = _harmlessly(partial(sights.of_state, state), Sight())
        self._note["given"] = before.in_words(self.scrub)

        def ended(update: Any, error: BaseException | None) -> None:
            if error is not None:
                self.add("hook", layer, **self.trouble(error))
                return
            after, jump = sights.updated(state, before, update)
            declared = jump and jumps_of(self.recipe.layers[layer], hook)
            self.add("hook", layer, jump=jump, declared=declared, **self.changes(before, after))

        return _Span(ended)

    def visit(self, layer: int, request: Any) -> _Visit:
        return _Visit(self, layer, self.receiving(request))

    def centre(self, request: Any) -> _Span:
        fields = self.receiving(request).fields
        name = fields.get("model") or fields.get("tool")

        def ended(result: Any, error: BaseException | None) -> None:
            if error is not None:
                self.add("centre", None, name=name, **self.trouble(error))
                return
            self.hidden = reported(request, result)
            self.add("centre", None, name=name, now=sights.of_result(result).in_words(self.scrub))

        return _Span(ended)


class _Visit(_Span):
    def __init__(self, trace: _Trace, layer: int, received: Sight) -> None:
        super().__init__(self._returned)
        self._trace, self._layer, self._received = trace, layer, received
        self._tries = 0
        self._inner: Sight | BaseException | None = None

    def onward(self, request: Any) -> _Span:
        trace = self._trace
        self._tries += 1
        trace.hidden = None
        news = trace.changes(self._received, trace.passing(request))
        trace.add("pass", self._layer, again=self._tries - 1, **news)
        return _Span(self._came_back)

    def _came_back(self, result: Any, error: BaseException | None) -> None:
        self._inner = sights.of_result(result) if error is None else error

    def _returned(self, result: Any, error: BaseException | None) -> None:
        trace, inner = self._trace, self._inner
        news: dict[str, Any] = {"alone": not self._tries, "unretried": self._unretried(error)}
        if error is not None:
            news |= trace.trouble(error) | {"own": error is not inner}
        elif isinstance(inner, Sight):
            news |= trace.changes(inner, sights.of_result(result))
        else:
            news["now"] = sights.of_result(result).in_words(trace.scrub)
            news["swallowed"] = inner is not None
            # After several tries, an outer retry has nothing to add.
            trace.hidden = inner if self._tries == 1 else None
        trace.add("return", self._layer, **news)

    def _unretried(self, error: BaseException | None) -> Cause | None:
        # Some versions let an error through that they do not retry, and some word it at once.
        met = self._inner if isinstance(self._inner, BaseException) else None
        failure, raised = met or self._trace.hidden, met is not None
        if failure is None or self._tries != 1 or error not in (None, met):
            return None
        layer, tool = self._trace.recipe.layers[self._layer], self._received.fields.get("tool")
        return why_not_retried(layer, tool, failure, raised=raised)


def _harmlessly(look: Callable[[], _T], otherwise: _T) -> _T:
    """A layer may hand over anything at all, and our reading it must never fail the run."""
    try:
        return look()
    except Exception:
        _log.debug("A layer's request or result could not be read", exc_info=True)
        return otherwise
