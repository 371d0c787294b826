"""A run's layer notes, told as passages: one model or tool call through every layer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphstep.common.findings import HOOKS
from graphstep.common.layer_views import Beat, Difference, Layer, Moment, Passage, Point
from graphstep.engine.history import upto
from graphstep.engine.layers.pauses import describe
from graphstep.engine.layers.retries import REASONS
from graphstep.engine.layers.trace import TOPIC, hook_of, reading_trace
from graphstep.engine.layers.walk import LayerStop
from graphstep.engine.notes import notes_of
from graphstep.engine.reader import RunReader
from graphstep.engine.stops import Stop
from graphstep.engine.task import Task
from graphstep.errors import NotFoundError
from graphstep.storage.journal import Event
from graphstep.views import Json

_TURN = ("before_agent", "before_model", "model", "after_model", "after_agent")
_LEFT = {"asks": "paused to ask a person", "parent": "handed over to the graph round it"}


class Passages:
    """The passages of a run as it is now, with the one that it is paused in. They count from 1."""

    def __init__(self, reader: RunReader) -> None:
        self._reader = reader
        with reader:
            steps = list(reader.history.steps)
            self._stop = reader.stop() if reader.where() else None
            self._unfinished = _step_so_far(reader, self._stop)
        self._groups = _grouped([*steps, *filter(None, [self._unfinished])])

    def __iter__(self) -> Iterator[Passage]:
        return (self.numbered(number + 1) for number in range(len(self._groups)))

    def latest(self, until: int | None = None) -> Passage | None:
        """The last that had begun by a position of the journal; by default, by now."""
        begun = [
            (group[-1 if until is None else upto(group, until) - 1].seq, index)
            for index, group in enumerate(self._groups)
            if until is None or group[0].seq <= until
        ]
        return self.numbered(max(begun)[1] + 1) if begun else None

    def numbered(self, number: int) -> Passage:
        if not 1 <= number <= (total := len(self._groups)):
            raise NotFoundError(f"This run has no layer trace {number}. It has {total}.")
        steps = self._groups[number - 1]
        with reading_trace(self._reader.resources.database, steps[-1].run_id):
            passage = _told(number, total, [(step, self._notes(step)) for step in steps])
        stop = self._stop
        if stop is None or steps[-1] is not self._unfinished:
            return passage
        beats = [replace(b, step=None) if b.step == steps[-1].seq else b for b in passage.beats]
        pause = (
            describe(stop, self._reader.settings.secrets) if isinstance(stop, LayerStop) else None
        )
        waiting = _waiting(stop, steps[-1]["key"], beats)
        return replace(passage, beats=(*beats, *waiting), is_live=True, pause=pause)

    def _notes(self, step: Event) -> list[Json]:
        if step is self._unfinished:
            return list(step.data["so_far"])
        return notes_of(self._reader.resources, step, TOPIC)


def _step_so_far(reader: RunReader, stop: Stop | None) -> Event | None:
    """Stands for the step of the task that the run is paused in, if that is being traced."""
    task = stop and stop.task
    if not isinstance(task, Task) or TOPIC not in task.notes:
        return None
    notes = reader.settings.secrets.scrub_data(task.notes[TOPIC])
    data: dict[str, Any] = {"key": task.key, "name": task.name, "frame": task.frame.key}
    data |= {"outcome": "", "notes": [TOPIC], "so_far": notes}
    return Event(task.execution.run_id, reader.history.last_seq + 1, "step", data)


def _waiting(stop: Stop, task: str, beats: Sequence[Beat]) -> Iterator[Beat]:
    """The row for what is about to happen. After a layer has acted, its own row is the last."""
    where, point = stop.where, stop.point if isinstance(stop, LayerStop) else None
    if point and point.moment not in ("in", "centre"):
        return
    hook = where.hook or (beats[-1].hook if beats else "")
    if where.kind == "layer":
        text = "is about to get the request" if hook.startswith("wrap") else "is about to run"
        beat = Beat(where.name, hook, "out" if where.way == "out" else "in", 0, "waiting", text)
    else:
        text = "is paused" if where.kind == "line" else "is about to be called"
        beat = Beat("", hook, "centre", 0, "waiting", f"{where.name} {text}")
    if isinstance(stop, LayerStop) and stop.is_left_out:
        beat = replace(beat, text=f"{'' if beat.layer else where.name} will not run".strip())
    yield replace(beat, depth=stop.depth, task=task, point=point)


def _told(number: int, total: int, steps: Sequence[tuple[Event, list[Json]]]) -> Passage:
    first_step, first = steps[0][0], steps[0][1][0]
    layers = tuple(
        Layer(name, name, tuple(hook for bit, hook in enumerate(HOOKS) if bits >> bit & 1))
        for name, bits in first["layers"]
    )
    beats: list[Beat] = []
    for step, notes in steps:
        met: Counter[tuple[str, str]] = Counter()  # A node that is retried has a note for each try.
        beats += (beat for note in notes for beat in _Teller(layers, step, note, met).beats())
    place = first_step["name"].removesuffix(first["node"]).rstrip("/")
    if first["node"] == "tools":
        title = f"Tool call: {first.get('given', '').partition(' ')[0]}"
        return Passage(number, total, title, "tool", place, layers, tuple(beats))
    has_model = any(note["node"] == "model" for _, notes in steps for note in notes)
    title = "Model call" if has_model else "Hooks"
    return Passage(number, total, title, "model", place, layers, tuple(beats))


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

    def __init__(
        self, layers: tuple[Layer, ...], step: Event, note: Json, met: Counter[tuple[str, str]]
    ) -> None:
        self._layers, self._step, self._note, self._met = layers, step, note, met
        node = note["node"]
        self._hook = hook_of(node)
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
            "edit": self._edit,
        }
        for event in self._note["events"]:
            layer = event["layer"]
            centre = layer is None
            depth = len(self._row) if centre else self._row.index(layer)
            told: dict[str, Any] = {"depth": depth} | tell[event["kind"]](event, depth)
            changes = tuple(Difference(*change) for change in event.get("changes", ()))
            name = "" if centre else self._layers[layer].name
            told |= {"task": self._step["key"], "step": self._step.seq}
            yield Beat(
                name, self._hook, differences=changes, point=self._point(name, event), **told
            )
        if self._note.get("cut"):
            yield Beat("", self._hook, "centre", 0, "quiet", "went on for too long to keep it all")

    def _point(self, name: str, event: Json) -> Point | None:
        """Counts the points as the task did when it ran."""
        kind, met = event["kind"], self._met
        moment: Moment = "centre" if kind == "centre" else "retry" if event.get("again") else "in"
        if kind == "edit" and event["action"] != "skip":
            return None
        if kind == "return" and not event.get("alone"):
            # A pause, or an order to stop, goes out without a stop.
            return None if event.get("left") else Point(name, "out", met[name, "in"] - 1)
        met[name, moment] += 1
        return Point(name, moment, met[name, moment] - 1)

    def _edit(self, event: Json, depth: int) -> dict[str, Any]:
        action, at = event["action"], event["at"]
        inner = depth + (at in ("pass", "retry"))
        way = "out" if at == "out" else "centre" if at == "centre" else "in"
        told = {"tone": "edited", "way": way, "passed": event.get("error") or event.get("now", "")}
        if not self._hook.startswith("wrap"):
            told |= {"depth": 0, "way": "in" if self._hook.startswith("before") else "out"}
        if action == "skip":
            self._given[depth + 1] = self._given.get(depth, "")
            return told | {"text": "you skipped it"}
        if action == "request":
            self._given[inner] = event.get("now") or self._given.get(inner, "")
            return told | {"text": f"you {_changing(event, 'changed nothing')['text']}"}
        self._back = told["passed"]
        if action == "raise":
            return told | {"text": f"you raised {event['error'].partition(':')[0]}"}
        return told | {"text": "you changed the result" if at == "out" else "you gave the result"}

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
            "raised": event.get("raised"),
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
