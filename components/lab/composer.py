"""A stack as it is being edited. What was typed stays, even while it is refused."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

from components.lab.subject import Reading, Subject
from graphstep.authoring.api import Stacks
from graphstep.authoring.presets import PRESETS
from graphstep.authoring.views import Catalogue, Composed, Kind
from graphstep.errors import InputError
from graphstep.findings import Add, Configure, Edit, Move, Reorder, Retarget
from graphstep.projects.project import gallery
from graphstep.projects.workspaces import workspace

_MOST_UNDOS = 100
_PRESET_SUMMARIES = {preset["summary"] for preset in PRESETS.values()}
_keys = map(str, itertools.count())


def stacks() -> Stacks:
    """Stacks run in the gallery's worker, so that they are the same beside every project."""
    return workspace(gallery()).service(Stacks)


@cache
def catalogue() -> Catalogue:
    return stacks().catalogue()


@dataclass
class Draft:
    """A stack whose layers go by keys, since a quick click may come after a move."""

    stack: dict[str, Any]
    layers: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, stack: dict[str, Any], keys: Sequence[str] = ()) -> Draft:
        own = deepcopy(stack)
        return cls(own, dict(zip(keys or _keys, own["layers"], strict=False)))


class Composer(Subject):
    def __init__(self, composed: Composed, saved_as: str | None = None) -> None:
        self.project = gallery()
        self.saved_as = saved_as
        self.problems: dict[str, str] = {}
        """By place, where a layer goes by its key."""
        self._earlier: deque[Draft] = deque(maxlen=_MOST_UNDOS)
        self._accept(composed)

    @property
    def title(self) -> str:
        return str(self.composed.stack["title"])

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def undo(self) -> None:
        if self._earlier:
            self.draft = self._earlier.pop()
            self._compose()

    def source(self) -> str:
        return self.composed.source

    @contextmanager
    def editing(self) -> Iterator[Draft]:
        """A copy of the draft to change. Afterwards the agent follows it, if it is valid."""
        changed = deepcopy(self.draft)
        yield changed
        if (changed.stack, [*changed.layers.items()]) != (
            self.draft.stack,
            [*self.draft.layers.items()],
        ):
            self._earlier.append(self.draft)
            if changed.stack["summary"] in _PRESET_SUMMARIES:
                changed.stack["summary"] = ""  # it told of the stack as it was
            self.draft = changed
            self._compose()

    def trial(self) -> Composer:
        """A copy whose edits leave this one as it is."""
        twin = copy(self)
        twin._earlier = deque()
        return twin

    def require_valid(self) -> None:
        if self.problems:
            raise InputError("Mend the marked field first, or undo that change.")

    def kind(self, key: str) -> Kind:
        return catalogue().kinds[self.draft.layers[key]["kind"]]

    def keys_of(self, kind: str) -> list[str]:
        return [key for key, layer in self.draft.layers.items() if layer["kind"] == kind]

    def add(self, kind: Kind) -> str:
        """Add a layer at the end, with settings that differ from its siblings'."""
        siblings = [self.draft.layers[key] for key in self.keys_of(kind.id)]
        taken = [each.get(kind.named_by) for each in siblings]
        unused = (each for each in kind.fresh if each.get(kind.named_by) not in taken)
        key = next(_keys)
        with self.editing() as draft:
            draft.layers[key] = {**next(unused, kind.fresh[0]), "on": not kind.risk}
        return key

    def arrange(self, keys: Sequence[str]) -> None:
        with self.editing() as draft:
            _arrange(draft, keys)

    def apply(self, edits: Sequence[Edit], place: str | None = None) -> None:
        self.require_valid()
        with self.editing() as draft:
            for edit in edits:
                self._apply(draft, edit)

    def _apply(self, draft: Draft, edit: Edit) -> None:
        key = {name: key for key, name in self.names.items() if self.draft.layers[key]["on"]}
        match edit:
            case Move(layer, before):
                order = [each for each in draft.layers if each != key[layer]]
                order.insert(order.index(key[before]), key[layer])
                _arrange(draft, order)
            case Reorder(names):
                _arrange(draft, [key[name] for name in names])
            case Configure(layer, setting, value):
                draft.layers[key[layer]][setting] = value
            case Retarget(layer, tool, to):
                approval = draft.layers[key[layer]]
                tools = (to if each == tool else each for each in approval["tools"])
                kept = list(dict.fromkeys(filter(None, tools)))
                approval.update({"tools": kept} if kept else {"on": False})
            case Add(class_name, settings):
                kind = next(k for k in catalogue().kinds.values() if k.class_name == class_name)
                draft.layers = {next(_keys): {"kind": kind.id, **settings}, **draft.layers}

    def _compose(self) -> None:
        keys = list(self.draft.layers)
        result = stacks().compose(self.draft.stack | {"layers": list(self.draft.layers.values())})
        if isinstance(result, Composed):
            self._accept(result, keys)
            return
        self.problems = {}
        for problem in result:
            match problem.place.split("."):
                case ["layers", index, *rest]:
                    place = ["layers", keys[int(index)], *rest[:1]]
                case ["tools", *_]:
                    place = ["tools"]
                case place:
                    pass
            self.problems.setdefault(".".join(place), problem.message)

    def _accept(self, composed: Composed, keys: Sequence[str] = ()) -> None:
        self.composed, self.problems = composed, {}
        self.draft = Draft.of(composed.stack, keys)
        self.names = dict(zip(self.draft.layers, composed.names, strict=True))
        self.reading = Reading(self.project, composed.graph)


def _arrange(draft: Draft, keys: Sequence[str]) -> None:
    """The named layers change places among themselves, and any others stay where they are."""
    moving = [key for key in dict.fromkeys(keys) if key in draft.layers]
    wanted = iter(moving)
    order = [next(wanted) if key in moving else key for key in draft.layers]
    draft.layers = {key: draft.layers[key] for key in order}
