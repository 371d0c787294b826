"""A run's layer notes, told as passages: one model or tool call through every layer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from graphstep.common.findings import HOOKS
from graphstep.engine.layers.retries import REASONS
from graphstep.engine.layers.trace import TOPIC
from graphstep.engine.notes import notes_of
from graphstep.engine.resources import Resources
from graphstep.errors import NotFoundError
from graphstep.features.middleware.views import Beat, Difference, Layer, Passage
from graphstep.storage.journal import Event
from graphstep.views import Json

_TURN = ("before_agent", "before_model", "model", "after_model", "after_agent")
_LEFT = {"asks": "paused to ask a person", "parent": "handed over to the graph round it"}


def passage(
    resources: Resources, steps: Sequence[Event], until: int | None, number: int | None
) -> Passage | None:
    """The passage of a number, or else the last that had begun by the event `until`."""
    groups = _grouped(steps)
    if number is None:
        begun = [
            (max(step.seq for step in group if until is None or step.seq <= until), index)
            for index, group in enumerate(groups)
            if until is None or group[0].seq <= until
        ]
        if not begun:
            return None
        number = max(begun)[1] + 1
    if not 1 <= number <= len(groups):
        raise NotFoundError(f"This run has no layer trace {number}. It has {len(groups)}.")
    notes = [(step, n) for step in groups[number - 1] for n in notes_of(resources, step, TOPIC)]
    first_step, first = notes[0]
    layers = tuple(
        Layer(name, name, tuple(hook for bit, hook in enumerate(HOOKS) if bits >> bit & 1))
        for name, bits in first["layers"]
    )
    beats = [beat for step, note in notes for beat in _Teller(layers, step, note).beats()]
    place = first_step["name"].removesuffix(first["node"]).rstrip("/")
    if first["node"] == "tools":
        title = f"Tool call: {first.get('given', '').partition(' ')[0]}"
        return Passage(number, len(groups), title, "tool", place, layers, tuple(beats))
    title = "Model call" if any(note["node"] == "model" for _, note in notes) else "Hooks"
    return Passage(number, len(groups), title, "model", place, layers, tuple(beats))


def _grouped(steps: Sequence[Event]) -> list[list[Event]]:
    """The hooks before and after a model call go with it. Each tool call stands alone."""
    groups: list[list[Event]] = []
    turns: dict[str, tuple[list[Event], int]] = {}
    for step in steps:
        if TOPIC not in step.get("notes", ()):
            continue
        stage = step["name"].rpartition("/")[2].rpartition(".")[2]
        turn, reached = turns.pop(step["frame"], ([], 0))
        if stage not in _TURN:
            groups.append([step])
            continue
        rank = _TURN.index(stage)
        again = any(s["name"] == step["name"] and s["outcome"] == "done" for s in turn)
        if not turn or rank < reached or again:
            groups.append(turn := [])
        turn.append(step)
        turns[step["frame"]] = (turn, rank)
    return groups


class _Teller:
    """Puts the events of one note into words."""

    def __init__(self, layers: tuple[Layer, ...], step: Event, note: Json) -> None:
        self._layers, self._step, self._note = layers, step, note
        node = note["node"]
        wraps = {"model": "wrap_model_call", "tools": "wrap_tool_call"}
        self._hook: str = wraps.get(node) or node.rpartition(".")[2]
        self._centre = "the tool" if node == "tools" else "the model"
        self._row = [n for n, layer in enumerate(layers) if self._hook in layer.hooks]
        self._given = {0: note.get("given", "")}
        """What was last passed to each depth."""
        self._back = ""
        """What is on its way out."""

    def beats(self) -> Iterator[Beat]:
        tell = {
            "hook": self._node_hook,
            "pass": self._pass,
            "centre": self._call,
            "return": self._return,
        }
        for event in self._note["events"]:
            layer = event["layer"]
            centre = layer is None
            depth = len(self._row) if centre else self._row.index(layer)
            told: dict[str, Any] = {"depth": depth} | tell[event["kind"]](event, depth)
            changes = tuple(Difference(*change) for change in event.get("changes", ()))
            name = "" if centre else self._layers[layer].name
            yield Beat(name, self._hook, differences=changes, **told)
        if self._note.get("cut"):
            yield Beat("", self._hook, "centre", 0, "quiet", "went on for too long to keep it all")

    def _node_hook(self, event: Json, depth: int) -> dict[str, Any]:
        inward = self._hook.startswith("before")
        told = {"way": "in" if inward else "out", "depth": 0, "received": self._given[0]}
        if trouble := _trouble(event, "raised"):
            return told | trouble
        told |= _changing(event, "changed nothing") | {"passed": event.get("now", self._given[0])}
        if not (jump := event.get("jump")):
            return told
        rest = self._row[depth + 1 :] if inward else self._row[:depth][::-1]
        went = [target.rpartition("/")[2] for _, target in self._step.get("edges", ())]
        is_last = self._hook == "after_model" and not rest
        if not (event.get("declared") or is_last):
            why = "but its hook declares no `can_jump_to`, so nothing came of it"
            return told | {"tone": "jump", "text": f"asked to jump to the {jump}, {why}"}
        if jump == "tools" and "tools" not in went:
            return told | {"text": "asked to jump to the tools, but no call was waiting"}
        skipped = [self._layers[index].name for index in rest]
        if inward and jump != "model":
            later = ("before_model",) * (self._hook == "before_agent") + HOOKS[2:4]
            skipped += [layer.name for layer in self._layers if set(later) & set(layer.hooks)]
        own = self._layers[event["layer"]].name
        names = tuple(name for name in dict.fromkeys(skipped) if name != own)
        uncalled = ", and the model was not called" * (inward and jump != "model")
        return told | {"tone": "jump", "text": f"jumped to the {jump}{uncalled}", "skipped": names}

    def _pass(self, event: Json, depth: int) -> dict[str, Any]:
        received = self._given.get(depth, "")
        self._given[depth + 1] = event.get("now", received)
        told = _changing(event, "passed it on")
        if again := event.get("again"):
            changed = f", and {told['text']}" * bool(event.get("changes"))
            told = {"tone": "retry", "text": f"tried again (try {again + 1}){changed}"}
        return told | {"way": "in", "received": received, "passed": self._given[depth + 1]}

    def _call(self, event: Json, depth: int) -> dict[str, Any]:
        self._back = event.get("error") or event.get("now", "")
        name = event.get("name", self._centre)
        verb = "returned" if self._hook == "wrap_tool_call" else "replied"
        told = _trouble(event, "raised") or {"tone": "quiet", "text": verb}
        return told | {
            "text": f"{name} {told['text']}",
            "way": "centre",
            "received": self._given.get(depth, ""),
            "passed": self._back,
        }

    def _return(self, event: Json, depth: int) -> dict[str, Any]:
        alone = event.get("alone")
        received = self._given.get(depth, "") if alone else self._back
        self._back = event.get("error") or event.get("now") or ("" if alone else self._back)
        told = _trouble(event, "raised" if event.get("own") else "let through")
        if event.get("left") and not event.get("own"):
            told = {"tone": "quiet", "text": "let the pause through"}
        elif event.get("swallowed"):
            kind = received.partition(":")[0]
            told = {"tone": "swallowed", "text": f"swallowed {kind} and answered in its place"}
        elif alone and not told:
            told = {"tone": "jump", "text": f"answered by itself, without {self._centre}"}
        told = (told or _changing(event, "passed it back")) | {"way": "out"}
        if cause := event.get("unretried"):
            told["text"] += f", with no retry: {REASONS[cause]}"
        skipped = tuple(self._layers[n].name for n in self._row[depth + 1 :]) if alone else ()
        return told | {"received": received, "passed": self._back, "skipped": skipped}


def _trouble(event: Json, verb: str) -> dict[str, Any]:
    if left := event.get("left"):
        return {"tone": "asked", "text": _LEFT[left]}
    if error := event.get("error"):
        return {"tone": "error", "text": f"{verb} {error.partition(':')[0]}", "passed": error}
    return {}


def _changing(event: Json, otherwise: str) -> dict[str, Any]:
    if not (changes := event.get("changes")):
        return {"tone": "quiet", "text": otherwise}
    things = ("messages" if what.endswith("message") else what for what, _, _ in changes)
    named = [what.removeprefix("state.") for what in dict.fromkeys(things)]
    named = [what for what in named if not what.startswith("and ")]
    return {"tone": "changed", "text": f"changed {', '.join(named[:3])}{'…' * (len(named) > 3)}"}
