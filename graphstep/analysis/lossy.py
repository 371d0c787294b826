"""The values that a graph's own checkpointer will not bring back as they were.

The debugger keeps values exactly. So each new one is put through the graph's serializer here.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import Send
from pydantic import BaseModel

from graphstep.analysis.alterations import Alteration, Kind, Trip, alterations
from graphstep.analysis.inspector import Inspector
from graphstep.common.findings import Check
from graphstep.compat import channels
from graphstep.compat.graphs import builder_of
from graphstep.compat.own_serializer import own_serializer, round_trip
from graphstep.compat.validation import built_adapter
from graphstep.engine.failures import summary
from graphstep.engine.history import COMPLETED
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.states import shown_name
from graphstep.engine.values.equality import common_ends, same
from graphstep.engine.values.spelling import one_line
from graphstep.storage.journal import Event

_MOST_FOR_A_KEY = 5
_SHOWN_LENGTH = 90
_READ_LENGTH = 10_000
_INDEX = re.compile(r"\[[^\]]*\d[^\]]*\]")
_UNSET: Any = object()
_Mark = tuple[str, str, Kind]

_WORDS: dict[Kind, tuple[str, str]] = {
    "zone": (
        "loses its time zone",
        "Only the offset is saved, so dates that are worked out from it go wrong when the clocks"
        " change. Keep the zone's name beside it, and apply that where it is read.",
    ),
    "tuple": (
        "turns from a tuple into a list",
        "It then equals no tuple, and cannot be a key or go into a set. Use a list throughout.",
    ),
    "class": (
        "comes back as {new} and not as {old}",
        "A class is saved by its module and name, and a model's fields by their declared types."
        " Define it at the top of a module, with no type arguments, and declare the field that"
        " holds it as just that class. A strict serializer must also allow it.",
    ),
    "default": (
        "loses its default",
        "It comes back as a plain dict, so a missing key raises `KeyError`. Use a dict, with"
        " `setdefault` or `get`.",
    ),
    "type": (
        "comes back as {new} and not as {old}",
        "The serializer does not keep this type here. Put plain data into the state, and build"
        " the object where it is read.",
    ),
    "maxlen": (
        "loses its `maxlen`",
        "From then on it grows without a limit. Keep a list, and cut that in a reducer.",
    ),
    "keys": (
        "comes back with other keys",
        "Lookups with the old keys then miss. Use strings as keys.",
    ),
    "read-only": (
        "comes back read-only",
        "Assigning to its items then raises `ValueError`. Copy it before you change it.",
    ),
    "value": (
        "comes back with another value",
        "A model or a dataclass is built anew from its fields, so its validators and"
        " `__post_init__` run again, and private or excluded fields get their defaults. Keep"
        " all of it in ordinary fields, and have validators leave valid data alone.",
    ),
    "refused": (
        "",
        "With a checkpointer, the run fails here. Put plain data into the state, and live objects"
        " into the context or an `UntrackedValue`.",
    ),
}
_MILD = ("tuple", "read-only")


class LossyValues:
    """Names each way in which a key is altered once, with the first node to write it so."""

    def __init__(self) -> None:
        self._told: set[_Mark] = set()
        self._coerced: set[_Mark] = set()
        """Those that were looked at again, as a pydantic state gives them to a node."""
        self._counts: Counter[str] = Counter()

    def in_state(
        self,
        inspector: Inspector,
        end: Event,
        steps: Sequence[Event],
        before: Mapping[str, Any],
        after: Mapping[str, Any],
    ) -> Iterator[Check]:
        """For the superstep that led to a boundary. What reducers made counts, not the writes."""
        trip, graph = _trip_at(inspector, end)
        if trip is None:
            return
        reducers = inspector.states.layout(end).reducers
        for key in dict.fromkeys(key for step in steps for key in step["wrote"]):
            if key not in after or reducers.get(key) == "untracked":
                continue
            for each in self._in_key(key, before.get(key, _UNSET), after[key], trip, graph):
                if self._is_news(key, each):
                    step = _writer(inspector, steps, key, each, trip)
                    yield _check(inspector, shown_name(key), each, step, _wrote(step))

    def _in_key(
        self, key: str, old: object, new: object, trip: Trip, graph: Pregel[Any] | None
    ) -> Iterable[Alteration]:
        found = [
            each._replace(place=place + each.place)
            for place, part in _new_parts(old, new)
            for each in alterations(part, trip)
        ]
        as_read = _coercion(graph, key) if found else None
        if as_read is None:
            return found
        marks = {_mark(key, each) for each in found} - self._coerced
        self._coerced |= marks
        return alterations(new, trip, as_read) if marks else ()

    def in_step(self, inspector: Inspector, step: Event) -> Iterator[Check]:
        """What is saved beside the state: the results of `@task`s, and what `Send`s carry."""
        if step["outcome"] not in COMPLETED or not (step.get("pushed") or step.get("edges")):
            return
        trip, _ = _trip_at(inspector, inspector.history.boundaries[step["frame"]][0])
        if trip is None:
            return
        for channel, value in inspector.states.writes(step, but=step["wrote"]):
            if isinstance(value, Send):
                key, value, how = f"Send({value.node!r}).arg", value.arg, "sent"
            elif channel == channels.RETURN:
                key, how = f"{step['name'].rpartition('/')[2]}()", "returned"
            else:
                continue
            for each in alterations(value, trip):
                if self._is_news(key, each):
                    yield _check(inspector, key, each, step, f"`{step['name']}` {how} it.")

    def _is_news(self, key: str, found: Alteration) -> bool:
        mark = _mark(key, found)
        if mark in self._told or self._counts[key] == _MOST_FOR_A_KEY:
            return False
        self._told.add(mark)
        self._counts[key] += 1
        return True


def _trip_at(inspector: Inspector, boundary: Event) -> tuple[Trip | None, Pregel[Any] | None]:
    """The way through the checkpointer that saves a frame, if one would; and the frame's graph."""
    resources, history = inspector.resources, inspector.history
    graphs: list[Pregel[Any] | None] = []
    while shape := boundary.get("shape"):
        graphs.append(resources.subgraph(history.shapes[shape]))
        boundary = history.boundaries[boundary["outer"]][0]
    graphs.append(resources.graph)
    # The nearest graph that has a say: None and True leave it to the one around.
    saving = next((g for g in graphs if g and g.checkpointer not in (None, True)), resources.graph)
    if saving.checkpointer is False or isinstance(saving, RecordedGraph):
        return None, None
    return partial(round_trip, own_serializer(saving)), graphs[0]


def _coercion(graph: Pregel[Any] | None, key: str) -> Trip | None:
    """A pydantic state is validated for each node, which mends much of what is lost."""
    schema = getattr(graph and builder_of(graph), "state_schema", None)
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return None
    if (field := schema.model_fields.get(key)) is None:
        return None

    def as_read(value: object) -> object:
        with suppress(Exception):  # Then the node fails, on the value as it came back.
            return built_adapter(field.annotation, None).validate_python(value)
        return value

    return as_read


def _mark(key: str, found: Alteration) -> _Mark:
    """The items of one list, or of a dict by id, count as one."""
    return key, _INDEX.sub("[]", found.place), found.kind


def _new_parts(old: Any, new: Any) -> list[tuple[str, Any]]:
    """Those of a value that it did not have before, so that each is tried only once."""
    if type(old) is type(new) is list and any(ends := common_ends(old, new)):
        return [(f"[{index}]", new[index]) for index in range(ends[0], len(new) - ends[1])]
    if type(old) is type(new) is dict and all(type(key) is str for key in new):
        return [(f"[{k!r}]", item) for k, item in new.items() if not same(old.get(k, _UNSET), item)]
    return [] if same(old, new) else [("", new)]


def _writer(
    inspector: Inspector, steps: Sequence[Event], key: str, found: Alteration, trip: Trip
) -> Event:
    """Of parallel tasks that wrote a key, the one whose own write suffers in this way."""
    writers = [step for step in steps if key in step["wrote"]]
    for step in writers if len(writers) > 1 else ():
        for channel, value in inspector.states.writes(step):
            if channel == key and any(
                same(each.before, found.before) for each in alterations(value, trip)
            ):
                return step
    return writers[0]


def _wrote(step: Event) -> str:
    return "It came with the input." if step.kind == "entry" else f"`{step['name']}` wrote it."


def _check(inspector: Inspector, key: str, found: Alteration, step: Event, origin: str) -> Check:
    scrub, name = inspector.settings.scrub, key + found.place
    what, advice = _WORDS[found.kind]
    if isinstance(found.after, Exception) and found.kind == "refused":
        claim = f"`{name}` holds {_a(found.before)}, which the checkpointer cannot save."
        after = summary(found.after, scrub)
    else:
        what = what.format(old=_a(found.before), new=_a(found.after))
        claim = f"`{name}` {what} after any interrupt or restart."
        after = "read-only " * (found.kind == "read-only") + _shown(found.after, scrub)
    return Check(
        "lost-in-checkpoint",
        "advice" if found.kind in _MILD else "finding",
        scrub(f"{claim} {origin}"),
        (scrub(name), *([] if step.kind == "entry" else [step["name"]])),
        advice,
        before=_shown(found.before, scrub),
        after=after,
    )


def _shown(value: object, scrub: Callable[[str], str]) -> str:
    """It is cut after it is scrubbed, so that no half of a secret is left."""
    text = scrub(one_line(value, _READ_LENGTH)[0])
    return text if len(text) <= _SHOWN_LENGTH else text[: _SHOWN_LENGTH - 1] + "…"


def _a(value: object) -> str:
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'AEIOUaeio' else 'a'} {name}"
