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

from components.lab.subject import GraphVersion, Subject
from graphstep.common.findings import Add, Configure, Edit, Move, MoveAfter, Reorder, Retarget
from graphstep.errors import InputError
from graphstep.features.codegen.files import SCHEME
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.views import Kind
from graphstep.features.middleware.stacks.api import Catalogue, Composed, Stacks
from graphstep.features.middleware.variants import rearranged, variant_of
from graphstep.project.project import gallery
from graphstep.worker.workspaces import workspace

_MOST_UNDOS = 100
_PRESET_SUMMARIES = {preset["summary"] for preset in PRESETS.values()}
_PRESET_TITLES = {preset["title"] for preset in PRESETS.values()}
_MOST_IN_A_TITLE = 3
_keys = map(str, itertools.count())


def stacks() -> Stacks:
    """Stacks run in the gallery's worker, so that they are the same beside every project."""
    return workspace(gallery()).service(Stacks)


@cache
def catalogue() -> Catalogue:
    return stacks().catalogue()


@dataclass
class Keyed:
    """A stack whose layers go by keys, since a quick click may come after a move."""

    stack: dict[str, Any]
    layers: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, stack: dict[str, Any], keys: Sequence[str] = ()) -> Keyed:
        own = deepcopy(stack)
        return cls(own, dict(zip(keys or _keys, own["layers"], strict=False)))

    @property
    def active(self) -> list[dict[str, Any]]:
        return [layer for layer in self.layers.values() if layer["on"]]

    @property
    def title_by_layers(self) -> str:
        """What a stack is called until the user names it."""
        titles = [catalogue().kinds[layer["kind"]].title for layer in self.active]
        if len(titles) > _MOST_IN_A_TITLE:
            return f"A stack of {len(titles)} layers"
        return " › ".join(titles) or PRESETS["plain"]["title"]


class Composer(Subject):
    def __init__(self, composed: Composed, saved_as: str | None = None) -> None:
        self.project = gallery()
        self.saved_as = saved_as
        self.problems: dict[str, str] = {}
        """What is wrong, by its place in the stack. A layer's place is its key."""
        self._earlier: deque[Keyed] = deque(maxlen=_MOST_UNDOS)
        self._accept(composed)

    @property
    def title(self) -> str:
        return str(self.composed.stack["title"])

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def behaviour(self) -> object:
        return _behaviour(self.composed)

    def is_akin(self, graph_id: str) -> bool:
        """A run stays with a stack that is renamed, or changed in a way that no run can tell."""
        base = variant_of(graph_id).base
        return base.startswith(SCHEME) and _behaviour(stacks().open(base)) == self.behaviour

    def undo(self) -> None:
        if self._earlier:
            self.keyed = self._earlier.pop()
            self._compose()

    @contextmanager
    def editing(self) -> Iterator[Keyed]:
        """A copy of the stack to change. Afterwards the agent follows it, if it is valid."""
        changed = deepcopy(self.keyed)
        yield changed
        if (changed.stack, [*changed.layers.items()]) != (
            self.keyed.stack,
            [*self.keyed.layers.items()],
        ):
            self._earlier.append(self.keyed)
            if changed.stack["summary"] in _PRESET_SUMMARIES:
                changed.stack["summary"] = ""  # it told of the stack as it was
            if changed.active != self.keyed.active and not self._is_named():
                changed.stack["title"] = changed.title_by_layers
            self.keyed = changed
            self._compose()

    def _is_named(self) -> bool:
        """Whether the title is the user's own, and not one that tells of the layers."""
        title = self.keyed.stack["title"]
        return title == self.saved_as or title not in {*_PRESET_TITLES, self.keyed.title_by_layers}

    def trial(self) -> Composer:
        """A copy whose edits leave this one as it is."""
        twin = copy(self)
        twin._earlier = deque()
        return twin

    def require_valid(self) -> None:
        if self.problems:
            raise InputError("Mend the marked field first, or undo that change.")

    def kind(self, key: str) -> Kind:
        return catalogue().kinds[self.keyed.layers[key]["kind"]]

    def keys_of(self, kind: str) -> list[str]:
        return [key for key, layer in self.keyed.layers.items() if layer["kind"] == kind]

    def add(self, kind: Kind) -> str:
        """Add a layer at the end, with settings that differ from its siblings'."""
        siblings = [self.keyed.layers[key] for key in self.keys_of(kind.id)]
        taken = [each.get(kind.named_by) for each in siblings]
        unused = (each for each in kind.fresh if each.get(kind.named_by) not in taken)
        key = next(_keys)
        with self.editing() as keyed:
            keyed.layers[key] = {**next(unused, kind.fresh[0]), "on": not kind.risk}
        return key

    def arrange(self, keys: Sequence[str]) -> None:
        with self.editing() as keyed:
            _arrange(keyed, keys)

    def apply(self, edits: Sequence[Edit], place: str | None = None) -> None:
        self.require_valid()
        with self.editing() as keyed:
            for edit in edits:
                self._apply(keyed, edit)

    def _apply(self, keyed: Keyed, edit: Edit) -> None:
        key = {name: key for key, name in self.names.items() if self.keyed.layers[key]["on"]}
        match edit:
            case Move(layer, beside) | MoveAfter(layer, beside):
                order = [each for each in keyed.layers if each != key[layer]]
                order.insert(order.index(key[beside]) + isinstance(edit, MoveAfter), key[layer])
                _arrange(keyed, order)
            case Reorder(names):
                _arrange(keyed, [key[name] for name in names])
            case Configure(layer, setting, value):
                keyed.layers[key[layer]][setting] = value
            case Retarget(layer, tool, to):
                approval = keyed.layers[key[layer]]
                tools = (to if each == tool else each for each in approval["tools"])
                kept = list(dict.fromkeys(filter(None, tools)))
                approval.update({"tools": kept} if kept else {"on": False})
            case Add(class_name, settings):
                kind = next(k for k in catalogue().kinds.values() if k.class_name == class_name)
                keyed.layers = {
                    next(_keys): {"kind": kind.id, "on": True, **settings},
                    **keyed.layers,
                }

    def _compose(self) -> None:
        keys = list(self.keyed.layers)
        result = stacks().compose(self.keyed.stack | {"layers": list(self.keyed.layers.values())})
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
        self.keyed = Keyed.of(composed.stack, keys)
        self.names = dict(zip(self.keyed.layers, composed.names, strict=True))
        self.reading = GraphVersion(self.project, composed.graph)


def _behaviour(composed: Composed) -> object:
    """The source, and what is given to it from outside."""
    return composed.source, *(composed.stack[name] for name in ("model", "tools", "faults"))


def _arrange(keyed: Keyed, keys: Sequence[str]) -> None:
    keyed.layers = {key: keyed.layers[key] for key in rearranged(list(keyed.layers), keys)}
