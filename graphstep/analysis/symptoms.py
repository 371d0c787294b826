"""Mistakes that only a run shows. They are read from what it stored, so looking changes nothing."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from graphstep.analysis.agent_checks import AgentChecks, naming_agent
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.lossy import LossyValues
from graphstep.analysis.messages import is_conversation, message_view
from graphstep.analysis.successive import SuccessiveStates
from graphstep.analysis.trace.spans import Span, line_of
from graphstep.analysis.trace.tree import Trace
from graphstep.analysis.views import Examination, Symptom
from graphstep.common.findings import Check
from graphstep.common.phrases import listed, nearest
from graphstep.compat import channels
from graphstep.compat.agents import recipe_of
from graphstep.compat.graphs import AnyGraph, is_tool_node
from graphstep.engine.history import COMPLETED, History, upto
from graphstep.engine.layers.retries import missed_retries
from graphstep.engine.layers.trace import TOPIC, reading_trace
from graphstep.engine.notes import notes_of
from graphstep.engine.resources import Resources
from graphstep.engine.run import Run
from graphstep.engine.states import States
from graphstep.engine.values.equality import alike, common_start, gist
from graphstep.storage.journal import Event
from graphstep.structure.flow import Flow
from graphstep.views import Message

_BIG_RESULT = 20_000
_PREDICTABLE_REDUCERS = ("add", "add_messages")


def tool_callers(graph: AnyGraph) -> dict[str, str]:
    """Each node of the user's that a router follows with a `ToolNode`, and that tool node."""
    return {
        prefix + name: prefix + target
        for prefix, flow in Flow(graph).walk()
        if recipe_of(flow.graph) is None
        for name, vertex in flow.vertices.items()
        for target in vertex.maybe & flow.vertices.keys()
        if is_tool_node(flow.vertices[target].runnable)
    }


class Examiner:
    """Reads one run's journal, each event once."""

    def __init__(self, callers: Mapping[str, str]) -> None:
        self._callers = callers
        self._read = 0
        self._found: dict[tuple[str, tuple[str, ...]], Symptom] = {}
        self._sent: Counter[str] = Counter()
        self._had_tools: set[str] = set()
        self._lossy = LossyValues()
        self._trace = Trace()
        self._agents = AgentChecks(self._trace)
        self._frames: dict[str, SuccessiveStates] = {}
        self._last_action = 0
        """When the user last put something into the state."""

    def examine(self, run: Run, seconds: float) -> Examination:
        deadline = time.monotonic() + seconds
        inspector = Inspector(run)
        history = inspector.history
        with run.reader:
            events, total = history.events[self._read :], len(history.events)
        # The trace is quick to read, so a loop is found at once however late in the run it is.
        for event in events[upto(events, self._trace.seq) :]:
            self._trace.add(event)
            self._agents.glance(event)
        for event in events:
            self._agents.read(event, inspector.resources)
            span = self._trace.by_event.get(event.seq) or self._trace.spans.get(
                event.get("frame", "")
            )
            for check, tab in self._checks(event, inspector):
                symptom = Symptom(naming_agent(check, span), history.shown_at(event), tab)
                self._found.setdefault((check.code, check.involves), symptom)
            self._read += 1
            if time.monotonic() > deadline:
                break
        self._frames.clear()
        symptoms = (
            symptom
            for symptom in self._found.values()
            if symptom.check.code != "tools-not-bound"
            or symptom.check.involves[0] not in self._had_tools
        )
        of_agents = (
            self._in_trace(check, call)
            for check, call in self._agents.found()
            if not self._is_known(check)
        )
        return Examination((*symptoms, *of_agents), complete=self._read == total)

    def _is_known(self, check: Check) -> bool:
        """Whether another check has said the same, and more."""
        if check.code == "reply-cut":
            return any(
                code == "tool-call-unparsed" and involves[0] == check.involves[0]
                for code, involves in self._found
            )
        is_large = check.code == "message-fills-context"
        return is_large and ("big-result-resent", check.involves) in self._found

    def _in_trace(self, check: Check, call: Span) -> Symptom:
        at = self._trace.place(call).at
        at = len(self._trace.snapshots) - 1 if at is None else at
        tab = "model" if call.kind == "model" else "steps"
        return Symptom(naming_agent(check, call), at, tab, line_of(call).id)

    def _checks(self, event: Event, inspector: Inspector) -> Iterator[tuple[Check, str]]:
        history, states, resources = inspector.history, inspector.states, inspector.resources
        if event.kind in ("input", "fork"):
            self._last_action = event.seq
        elif event.kind == "model":
            yield from ((check, "model") for check in self._model_call(event, resources))
        elif event.kind == "step":
            yield from ((check, "changes") for check in _collisions(event, history, states))
            yield from ((check, "changes") for check in _dropped_keys(event, history, states))
            yield from ((check, "changes") for check in self._lossy.in_step(inspector, event))
            with reading_trace(resources.database, event.run_id):
                for note in notes_of(resources, event, TOPIC):
                    yield from ((check, "layers") for check in missed_retries(note))
        elif event.kind == "boundary":
            yield from self._boundary(event, inspector)

    def _boundary(self, end: Event, inspector: Inspector) -> Iterator[tuple[Check, str]]:
        history, states = inspector.history, inspector.states
        boundaries = history.boundaries[end["frame"]]
        place = upto(boundaries, end.seq) - 2
        if place < 0 or (start := boundaries[place])["checkpoint"] == end["checkpoint"]:
            return
        frame = self._frames.pop(end["frame"], None)
        frame = frame or SuccessiveStates(inspector.resources, history, start)
        before, after = frame.at(start), frame.at(end)
        if end["next"]:
            self._frames[end["frame"]] = frame
        if start.seq > self._last_action:
            superstep = _Superstep(start, end, history, states)
            yield from ((check, "changes") for check in superstep.checks(before, after))
        steps = history.supersteps.get((start["frame"], start["checkpoint"]), [])
        lossy = self._lossy.in_state(inspector, end, steps, before, after)
        yield from ((check, "state") for check in lossy)

    def _model_call(self, call: Event, resources: Resources) -> Iterator[Check]:
        node = call["name"]
        value = resources.value(call)
        for reply in value["replies"][:1]:
            yield from _unparsed_calls(node, message_view(reply, 0))
        settings, *digests = value["texts"]
        self._sent.update(set(digests))
        repeated = [digest for digest in digests if self._sent[digest] == 2]
        texts = resources.journal.texts(call.run_id, [settings, *repeated])
        if json.loads(texts[0]).get("tools"):
            self._had_tools.add(node)
        elif node in self._callers:
            yield Check(
                "tools-not-bound",
                "finding",
                f"`{node}` called the model with no tools, so `{self._callers[node]}` cannot run.",
                (node, self._callers[node]),
                "A ToolNode runs tools, but does not tell the model of them. Call"
                " `model.bind_tools(tools)`, and use the model that it returns.",
            )
        for text in texts[1:]:
            if len(text) > _BIG_RESULT and (sent := message_view(json.loads(text))).type == "tool":
                size = len(sent.text) + sent.omitted
                yield Check(
                    "big-result-resent",
                    "advice",
                    f"A result of `{sent.name or 'a tool'}`, {size:,} characters long, is sent"
                    f" again with each call that `{node}` makes.",
                    (node, sent.name),
                    "A model is sent the whole conversation every time. Have the tool return"
                    " less, or clear old results with ContextEditingMiddleware.",
                )


def _unparsed_calls(node: str, reply: Message) -> Iterator[Check]:
    for name in (call.name for call in reply.tool_calls if call.error):
        yield Check(
            "tool-call-unparsed",
            "finding",
            f"The model's call of `{name}` in `{node}` could not be parsed, so it was not run.",
            (node, name),
            "The token limit cut it off: allow the model more tokens."
            if reply.is_cut
            else "LangChain puts such a call in the message's `invalid_tool_calls`, which no"
            " ToolNode reads. Check for those after the model, and ask it again.",
        )


def _completed(history: History, frame: str, checkpoint: str) -> list[Event]:
    steps = history.supersteps.get((frame, checkpoint), ())
    return [step for step in steps if step.kind == "step" and step["outcome"] in COMPLETED]


def _names(steps: Sequence[Event]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(step["name"] for step in steps))


def _collisions(step: Event, history: History, states: States) -> Iterator[Check]:
    for key in step["wrote"]:
        writes = history.writers[step["frame"], key]
        previous = writes[max(upto(writes, step.seq) - 2, 0)]
        if previous.get("checkpoint") != step["checkpoint"] or previous["key"] == step["key"]:
            continue
        if states.layout(history.boundaries[step["frame"]][0]).reducers.get(key) == "replace":
            names = _names([previous, step])
            who = listed(names) if len(names) > 1 else f"Several tasks of `{names[0]}`"
            yield Check(
                "writes-collide",
                "finding",
                f"{who} wrote `{key}` in the same superstep, and it has no reducer.",
                (key, *names),
                "LangGraph cannot choose between them, and fails the run. Give the key a reducer,"
                " such as `Annotated[list, operator.add]`, or give each node a key of its own.",
            )


def _dropped_keys(step: Event, history: History, states: States) -> Iterator[Check]:
    if not (keys := step.get("unknown_keys")):
        return
    known = states.layout(history.boundaries[step["frame"]][0]).reducers
    near = dict.fromkeys(name for key in keys for name in nearest(key, known))
    yield Check(
        "key-dropped",
        "finding",
        f"`{step['name']}` returned {listed(keys)}, which the state does not have.",
        (step["name"],),
        (f"It may have meant {listed(near)}. " if near else "")
        + "LangGraph drops such a key without an error, so no later node sees it. Declare it in"
        " the state, or return it under a key that is there.",
    )


class _Superstep:
    """One graph's state before and after the tasks that ran together."""

    def __init__(self, start: Event, end: Event, history: History, states: States) -> None:
        self._start, self._end, self._history, self._states = start, end, history, states
        self._steps = _completed(history, start["frame"], start["checkpoint"])

    def checks(self, before: dict[str, Any], after: dict[str, Any]) -> Iterator[Check]:
        start = self._start
        if not self._steps or self._end.get("lost"):
            return
        layout = self._states.layout(start)
        steps = self._history.supersteps[start["frame"], start["checkpoint"]]
        for key, value in after.items():
            writers, reducer = (
                [step for step in steps if key in step["wrote"]],
                layout.reducers[key],
            )
            if not writers:
                is_as_expected = key not in before or alike(before[key], value)
            elif len(writers) == 1 and reducer in _PREDICTABLE_REDUCERS:
                is_as_expected = self._is_appended(
                    key, layout.specs.get(key), writers[0], before.get(key), value
                ) or self._is_as_reduced(key, value)
            else:
                is_as_expected = True
            if not is_as_expected:
                yield self._changed_in_place(key)
            if writers and reducer == "replace" and isinstance(value, list):
                yield from self._overwritten(key, writers[0], before.get(key), value)

    def _is_appended(self, key: str, spec: Any, step: Event, old: Any, new: Any) -> bool:
        """A short way to yes, in which the reducer gets only what is new."""
        if not (spec and type(old) is type(new) is list and common_start(old, new) == len(old)):
            return False
        channel = {key: spec.from_checkpoint([])}
        channels.apply(channel, self._states.writes(step))
        return alike(channel[key].get(), new[len(old) :])

    def _is_as_reduced(self, key: str, value: object) -> bool:
        expected = self._states.values(self._start, self._end.seq - 1, key)
        return key not in expected or alike(expected[key], value)

    def _changed_in_place(self, key: str) -> Check:
        names = _names(self._steps)
        who = listed(names) if len(names) == 1 else f"One of {listed(names)}"
        return Check(
            "changed-in-place",
            "finding",
            f"{who} changed `{key}` in place, without returning that change.",
            (key, *names),
            "Such a change goes round the reducer, is missing from the `updates` stream, reaches"
            " parallel nodes by chance, and happens again on a retry. Work on a copy, and return"
            " what is to change.",
        )

    def _overwritten(self, key: str, step: Event, old: Any, new: list[Any]) -> Iterator[Check]:
        writes = self._history.writers[step["frame"], key]
        place = upto(writes, step.seq) - 2
        # What an edit put there says nothing about the graph.
        if not (isinstance(old, list) and old and new) or place < 0 or writes[place].kind == "fork":
            return
        previous = writes[place]
        # A node that replaces its own list, or keeps some of another's, knows what it does.
        if previous["name"] == step["name"] or common_start(old, new):
            return
        if not set(map(gist, old)).isdisjoint(map(gist, new)):
            return
        source = f"`{previous['name']}`" if previous.kind == "step" else "the input"
        severity: Literal["finding", "advice"] = "finding" if is_conversation(old) else "advice"
        reducer = "add_messages" if is_conversation(old) else "operator.add"
        yield Check(
            "list-overwritten",
            severity,
            f"`{step['name']}` replaced the list `{key}`, and what {source} put there is gone.",
            (key, step["name"]),
            "Without a reducer, a write takes the place of the value. To add to the list, declare"
            f" it as `Annotated[list, {reducer}]`.",
        )
