"""The layer trace: what each layer of an agent did in a step, kept as a note of that step.

A note is `{"layers": [[name, hooks]], "node": name, "events": [...]}`. An event has a `kind`
(`hook`, `pass`, `centre`, `return`, or `edit` for a change by the user) and only what is news:
differences, an error, a jump.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from graphstep.common.findings import HOOKS
from graphstep.common.secrets import scrubbed_logger
from graphstep.compat.agents import Recipe, jumps_of, takes_part
from graphstep.engine.failures import keep_error, summary
from graphstep.engine.layers import request_summary as sights
from graphstep.engine.layers.request_summary import Said, Sight
from graphstep.engine.layers.retries import Cause, reported, why_not_retried
from graphstep.engine.notes import note
from graphstep.engine.values.message_cache import MessageCache
from graphstep.errors import GraphstepError
from graphstep.storage.database import Database

TOPIC = "layers"
MOST_EVENTS = 500
"""For one step. A layer may try again without end."""

News: TypeAlias = dict[str, Any]
Ending: TypeAlias = Callable[[Any, BaseException | None], News]
"""It is told the result or the error of a stretch of a call, and notes that."""

_log = scrubbed_logger(__name__)
_T = TypeVar("_T")


@contextmanager
def reading_trace(database: Database, run_id: str) -> Iterator[None]:
    """A note that came in a run file may be anything."""
    try:
        yield
    except GraphstepError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise database.damaged(f"a layer trace of run {run_id}") from error


def hook_of(node: str) -> str:
    """The hook that runs in one of an agent's nodes."""
    wraps = {"model": "wrap_model_call", "tools": "wrap_tool_call"}
    return wraps.get(node) or node.rpartition(".")[2]


def deeds(event: News) -> set[str]:
    """What a layer did in an event, in the words of `Breakpoint.on`."""
    changed = [what for what, _, _ in event.get("changes", ())]
    found = {
        "prompt": any(what.startswith("system ") for what in changed),
        "tools": "tools" in changed,
        "messages": any(what.endswith((" message", " messages")) for what in changed),
        "swallow": event.get("swallowed"),
    }
    return {deed for deed, is_done in found.items() if is_done}


class Trace:
    """The note of one run of one of an agent's nodes."""

    def __init__(
        self, recipe: Recipe, node: str, scrub: Callable[[str], str], cache: MessageCache[Said]
    ) -> None:
        self.scrub = scrub
        self._cache = cache
        self.hidden: BaseException | None = None
        """The failure that the result on its way out stands for."""
        self.recipe = recipe
        self._hook = hook_of(node)
        self._events: list[News] = []
        self._passed: tuple[object, Sight] | None = None
        layers = [
            [layer.name, sum(takes_part(layer, hook) << bit for bit, hook in enumerate(HOOKS))]
            for layer in recipe.layers
        ]
        self._note: dict[str, Any] = {"layers": layers, "node": node, "events": self._events}

    def begin(self) -> None:
        note(TOPIC, self._note)

    def add(self, kind: str, layer: int | None, **news: Any) -> News:
        event = {"kind": kind, "layer": layer} | {k: v for k, v in news.items() if v}
        if len(self._events) < MOST_EVENTS:
            self._events.append(event)
        else:
            self._note["cut"] = True
        return event

    def passing(self, request: Any) -> Sight:
        sight = harmlessly(
            partial(sights.of_request, request, self._cache), Sight("something unusual")
        )
        self._passed = (request, sight)
        return sight

    def receiving(self, request: Any) -> Sight:
        """A layer receives just what the one before it passed, so one look serves both."""
        if (passed := self._passed) and passed[0] is request:
            return passed[1]
        sight = self.passing(request)
        self._note.setdefault("given", sight.in_words(self.scrub))
        return sight

    def changes(self, before: Sight, after: Sight) -> News:
        found = [] if before == after else sights.differences(before, after, self.scrub)
        return {"changes": found, "now": found and after.in_words(self.scrub)}

    def trouble(self, error: BaseException) -> News:
        if isinstance(error, GraphBubbleUp):
            return {"left": "asks" if isinstance(error, GraphInterrupt) else "parent"}
        return {"error": summary(error, self.scrub)}

    def hook(self, layer: int, state: Any) -> Ending:
        before = harmlessly(partial(sights.of_state, state, self._cache), Sight())
        self._note["given"] = before.in_words(self.scrub)

        def ended(update: Any, error: BaseException | None) -> News:
            if error is not None:
                return self.add("hook", layer, **self.trouble(error))
            after, jump = sights.updated(state, before, update, self._cache)
            declared = jump and jumps_of(self.recipe.layers[layer], self._hook)
            news = self.changes(before, after)
            return self.add("hook", layer, jump=jump, declared=declared, **news)

        return ended

    def visit(self, layer: int, request: Any) -> Visit:
        return Visit(self, layer, self.receiving(request))

    def centre(self, request: Any) -> Ending:
        fields = self.receiving(request).fields
        name = fields.get("model") or fields.get("tool")

        def ended(result: Any, error: BaseException | None) -> News:
            if error is not None:
                is_kept = self._hook == "wrap_model_call" and isinstance(error, Exception)
                news = self.trouble(error)
                raised = is_kept and "error" in news and keep_error(error, self.scrub)
                return self.add("centre", None, name=name, raised=raised, **news)
            self.hidden = reported(request, result)
            now = sights.of_result(result).in_words(self.scrub)
            return self.add("centre", None, name=name, now=now)

        return ended

    def request_edited(self, layer: int | None, at: str, before: Any, after: Any) -> None:
        news = self.changes(self.receiving(before), self.passing(after))
        self.add("edit", layer, action="request", at=at, **news)

    def outcome_edited(
        self, layer: int | None, at: str, before: Any, after: Any, error: BaseException | None
    ) -> None:
        self.hidden = None
        if error is not None:
            self.add("edit", layer, action="raise", at=at, **self.trouble(error))
            return
        old, new = (harmlessly(partial(sights.of_result, r), Sight()) for r in (before, after))
        news = self.changes(old, new) | {"now": new.in_words(self.scrub)}
        self.add("edit", layer, action="result", at=at, **news)


class Visit:
    """One layer's part in a model or tool call."""

    def __init__(self, trace: Trace, layer: int, received: Sight) -> None:
        self._trace, self._layer, self._received = trace, layer, received
        self.tries = 0
        self._inner: Sight | BaseException | None = None

    def passed(self, request: Any) -> News:
        trace = self._trace
        self.tries += 1
        trace.hidden = None
        news = trace.changes(self._received, trace.passing(request))
        return trace.add("pass", self._layer, again=self.tries - 1, **news)

    def came_back(self, result: Any, error: BaseException | None) -> News:
        self._inner = sights.of_result(result) if error is None else error
        return {}

    def returned(self, result: Any, error: BaseException | None) -> News:
        trace, inner = self._trace, self._inner
        news: News = {"alone": not self.tries, "unretried": self._unretried(error)}
        if error is not None:
            news |= trace.trouble(error) | {"own": error is not inner}
        elif isinstance(inner, Sight):
            news |= trace.changes(inner, sights.of_result(result))
        else:
            news["now"] = sights.of_result(result).in_words(trace.scrub)
            news["swallowed"] = inner is not None
            # After several tries, an outer retry has nothing to add.
            trace.hidden = inner if self.tries == 1 else None
        return trace.add("return", self._layer, **news)

    def _unretried(self, error: BaseException | None) -> Cause | None:
        # Some versions let an error through that they do not retry, and some word it at once.
        met = self._inner if isinstance(self._inner, BaseException) else None
        failure, raised = met or self._trace.hidden, met is not None
        if failure is None or self.tries != 1 or error not in (None, met):
            return None
        layer, tool = self._trace.recipe.layers[self._layer], self._received.fields.get("tool")
        return why_not_retried(layer, tool, failure, raised=raised)


def harmlessly(look: Callable[[], _T], otherwise: _T) -> _T:
    """A layer may hand over anything at all, and our reading it must never fail the run."""
    try:
        return look()
    except Exception:
        _log.debug("A layer's request or result could not be read", exc_info=True)
        return otherwise
