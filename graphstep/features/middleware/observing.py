"""One plain run of a scenario, and all that could be seen of it from outside."""

from __future__ import annotations

import copy
import re
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import ensure_config
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphstep.analysis.messages import is_conversation, message_view
from graphstep.common.findings import Scenario
from graphstep.compat.graphs import AnyGraph
from graphstep.compat.model_settings import ModelSettings, model_type
from graphstep.compat.tool_request import ToolRequest
from graphstep.compat.watching import Halted
from graphstep.engine.failures import summary
from graphstep.engine.layers.request_summary import tool_name
from graphstep.engine.questions import question
from graphstep.engine.replay.plain_run import PlainRun
from graphstep.engine.replay.requests import exact
from graphstep.engine.replay.shelf import Shelf, Turns
from graphstep.engine.resources import digest
from graphstep.engine.values.plain import to_json, to_plain
from graphstep.errors import InputError
from graphstep.features.middleware.answers import Answers
from graphstep.models.providers.billing import Bill, charge_call
from graphstep.models.providers.running import OFFLINE_TYPE

MOST_MODEL_CALLS = 50
MOST_STEPS = 1_000
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IDS = frozenset({"id", "tool_call_id"})


@dataclass(frozen=True)
class Request:
    model: str
    settings: str
    """A digest, which covers the tools' schemas too."""
    tools: tuple[str, ...]
    messages: tuple[tuple[str, str], ...]
    """The kind and the text of each."""
    node: str = field(compare=False, default="")


@dataclass(frozen=True)
class Observation:
    """Ids and timings are left out, and so is the order of calls, which may be parallel."""

    requests: frozenset[tuple[Request, int]]
    tools: frozenset[tuple[tuple[str, str], int]]
    """How often each tool ran with each set of arguments."""
    questions: tuple[str, ...]
    status: str
    """`finished`, `failed`, `waiting`, `endless`, or `refused` if an answer did not fit."""
    ending: str
    """The last message and any structured response, or the error."""
    tool_errors: int
    """How many tool calls have an error for their result, in the end."""
    sequence: tuple[Request, ...] = field(compare=False, default=())


class Replies:
    """A model's replies, by request and by which occurrence of it in a run."""

    def __init__(self) -> None:
        self.reused = 0
        self._shelf: Shelf[ChatResult] = Shelf()
        # A reply that came on a later try would hide the failures from the next order.
        self._unreliable: set[Request] = set()

    def recall(self, request: Request, occurrence: int) -> ChatResult | None:
        found = None if request in self._unreliable else self._shelf.get(request, occurrence)
        self.reused += found is not None
        return copy.deepcopy(found.outcome) if found else None

    def keep(self, request: Request, occurrence: int, result: ChatResult | BaseException) -> None:
        if isinstance(result, BaseException):
            self._unreliable.add(request)
        else:
            self._shelf.put(request, occurrence, request.node, copy.deepcopy(result))


class _Call:
    hold = None

    def __init__(
        self, run: _Run, request: Request, occurrence: int, settings: dict[str, Any]
    ) -> None:
        self._run, self._key, self._settings = run, (request, occurrence), settings
        self._free = model_type(settings) == OFFLINE_TYPE
        self._bill = Bill()

    def stand_in(self) -> ChatResult | None:
        reply = None if self._free else self._run.replies.recall(*self._key)
        if reply is None:
            self._bill = charge_call(self._settings)
        return reply

    def ended(self, result: ChatResult | BaseException) -> None:
        self._bill.settle(result)
        for generation in getattr(result, "generations", ()):
            self._run.learn_ids(generation.message)
        if not self._free:
            self._run.replies.keep(*self._key, result)


class _Run:
    def __init__(self, replies: Replies, cancelled: threading.Event) -> None:
        self.replies = replies
        self.sequence: list[Request] = []
        self.tools: list[tuple[str, str]] = []
        self.questions: list[str] = []
        self._cancelled = cancelled
        self._turns = Turns()
        self._ids: set[str] = set()
        self._lock = threading.Lock()

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> _Call:
        if self._cancelled.is_set() or len(self.sequence) >= MOST_MODEL_CALLS:
            raise Halted
        tools = tuple(map(tool_name, settings.get("tools") or ()))
        task = ensure_config()["configurable"].get("checkpoint_ns", "").rpartition("|")[2]
        said = tuple(map(self.said, messages))
        sent = digest(to_json(exact(settings.sent)))
        request = Request(model, sent, tools, said, task.rpartition(":")[0])
        with self._lock:
            self.sequence.append(request)
            occurrence = self._turns.take(request)
        return _Call(self, request, occurrence, settings)

    def tool_call(self, request: ToolRequest) -> None:
        if self._cancelled.is_set():
            raise Halted
        self.tools.append((request.name, self.anonymous(to_json(request.arguments))))

    def learn_ids(self, message: Any) -> None:
        self._ids.update(call["id"] for call in getattr(message, "tool_calls", ()) if call["id"])

    def said(self, message: Any) -> tuple[str, str]:
        view = message_view(message, None)
        content = getattr(message, "content", view.text)
        is_text = isinstance(content, str) or all(map(_is_plain_text, content))
        text = view.text if is_text else to_json(_without_ids(content))
        calls = (f"calls {call.name} {to_json(call.args)}" for call in view.tool_calls)
        kind = "tool error" if view.is_error else view.type
        return kind, self.anonymous(" ".join(filter(None, (text, *calls))))

    def anonymous(self, text: str) -> str:
        """Ids also turn up inside texts, such as the conversation that a summary is asked of."""
        for known in tuple(self._ids):
            if len(known) > 4:  # A shorter one could be any word.
                text = text.replace(known, "<id>")
        return re.sub(_UUID, "<id>", text)


def observe(
    graph: AnyGraph,
    scenario: Scenario,
    *,
    is_async: bool = False,
    replies: Replies | None = None,
    cancelled: threading.Event | None = None,
) -> Observation:
    """Run a scenario in memory. The graph's own checkpointer and store are left alone."""
    run = _Run(replies or Replies(), cancelled or threading.Event())
    saver = InMemorySaver() if scenario.answers or scenario.decision else None
    plain = PlainRun(graph, run, is_async=is_async, checkpointer=saver)
    config: Any = dict(scenario.config or {})
    config["configurable"] = {"thread_id": uuid.uuid4().hex, **config.get("configurable", {})}
    own_limit = (graph.config or {}).get("recursion_limit", MOST_STEPS)
    config.setdefault("recursion_limit", min(own_limit, MOST_STEPS))

    invoke = partial(plain.invoke, config=config, context=scenario.context)
    status, ending, output = "finished", "", None
    try:
        output = _converse(invoke, scenario, run)
        status = "waiting" if _interrupts(output) else status
    except InputError as error:
        status, ending = "refused", str(error)
    except Halted:
        status = "endless"
    except (Exception, SystemExit) as error:
        status, ending = "failed", run.anonymous(summary(error))
    messages: Any = output.get("messages") if isinstance(output, Mapping) else None
    said = [run.said(message) for message in messages] if is_conversation(messages) else []
    if status == "finished":
        ending = _ending(output, said, run)
    return Observation(
        frozenset(Counter(run.sequence).items()),
        frozenset(Counter(run.tools).items()),
        tuple(run.questions),
        status,
        ending,
        sum(kind == "tool error" for kind, _ in said),
        tuple(run.sequence),
    )


def _converse(invoke: Callable[[Any], Any], scenario: Scenario, run: _Run) -> Any:
    """Run a graph, and resume it for as long as the scenario has answers."""
    answers = Answers(scenario)
    output = invoke(copy.deepcopy(scenario.input))
    unanswered: set[str] = set()
    while found := _interrupts(output):
        asked = [question(each.id, "", each.value, None) for each in found]
        fresh = (_without_ids(each.value) for each in asked if each.id not in unanswered)
        run.questions += sorted(run.anonymous(to_json(value)) for value in fresh)
        if not (resume := answers.to(asked)):
            break
        unanswered = {each.id for each in asked} - resume.keys()
        output = invoke(Command(resume=resume))
    return output


def _is_plain_text(block: object) -> bool:
    return isinstance(block, str) or (isinstance(block, dict) and block.keys() == {"type", "text"})


def _interrupts(output: object) -> Sequence[Any]:
    return output.get("__interrupt__", ()) if isinstance(output, Mapping) else ()


def _ending(output: Any, said: Sequence[tuple[str, str]], run: _Run) -> str:
    """An agent's other keys are its layers' own bookkeeping, such as timings."""
    if not said:
        return run.anonymous(to_json(_without_ids(to_plain(output))))
    structured = output.get("structured_response")
    return said[-1][1] if structured is None else f"{said[-1][1]} {to_json(structured)}"


def _without_ids(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: v if k == "args" else _without_ids(v) for k, v in value.items() if k not in _IDS}
    return [_without_ids(item) for item in value] if isinstance(value, list) else value
