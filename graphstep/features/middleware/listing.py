"""An edited agent as Python to paste into its file, where it builds that very stack.

Where the file spells the layers out, this is its own list, changed. Where it computes them, the
computing stays, and a function makes the changes to the result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from graphstep.common.findings import Add, Configure, Edit, Retarget
from graphstep.common.phrases import listed, short_name
from graphstep.compat.agents import Handover, Middleware
from graphstep.engine.lines.files import is_own, text_of
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.editing import edited
from graphstep.features.middleware.list_source import INDENT, Item, SourceFile, WrittenList
from graphstep.features.middleware.rewriting import (
    LIBRARY,
    Change,
    adjusting_function,
    class_called,
    literal,
    with_changes,
)
from graphstep.features.middleware.variants import rearranged
from graphstep.features.middleware.views import Listing, Paste

_Entry = tuple[Item, tuple[str, ...]]
"""An entry of the list, and the names of the layers that it gives."""


class _NotSpeltOutError(Exception):
    """The entries of the list cannot be matched with layers, or put in the order that is wanted."""


def listing(agent: Agent, edits: Sequence[Edit] = ()) -> Listing:
    handovers = agent.recipe.handovers
    own = [each for each in handovers if is_own(each.file)]
    if handovers and not own:
        maker = f"{handovers[-1].function} in {Path(handovers[-1].file).name}"
        return Listing(note=f"A library makes this agent ({maker}), and takes no list of yours.")
    handover, file, written = _users_call(own) if own else (None, None, None)
    goal = _Goal(agent, handover.layers if handover else agent.layers, edits)
    note = goal.shortfall(handover.function) if handover else ""
    if note and not goal.function("adjusted"):  # Nothing that was changed is the user's.
        return Listing(note=note)
    if handover is None or file is None or (written is None and handover.layers):
        return Listing(_for_an_unseen_call(goal), note)
    name = Path(handover.file).name
    if written is None:
        written = WrittenList("middleware", handover.line, "[]", ())
        where = f"As an argument of `{handover.function}` at {name}:{handover.line}"
    else:
        shown = f"{written.head.partition(':')[0]} = …" if written.is_variable else "middleware=…"
        where = f"In place of `{shown}` at {name}:{written.line}"
    where = where if edits else f"At {name}:{written.line}"
    above, value = _rewritten(goal, file, written)
    first = [Paste(f"Below the imports of {name}", above)] if above else []
    return Listing((*first, Paste(where, f"{written.head} = {value}")), note)


def _users_call(own: Sequence[Handover]) -> tuple[Handover, SourceFile | None, WrittenList | None]:
    """The call at which the user names the layers, past any function that just hands them on."""
    found = _read(own[0])
    for outer in own[1:]:
        inner, _, written = found
        hands_on = written and written.text == "middleware" and outer.layers == inner.layers
        if not (hands_on and (further := _read(outer))[2]):
            break
        found = further
    return found


def _read(handover: Handover) -> tuple[Handover, SourceFile | None, WrittenList | None]:
    try:
        file = SourceFile(text_of(handover.file))
    except (SyntaxError, ValueError):
        return handover, None, None
    return handover, file, file.middleware_at(handover.line)


class _Goal:
    """What the edits make of the layers that the user gave, which may be only some of the stack."""

    def __init__(self, agent: Agent, given: Sequence[Middleware], edits: Sequence[Edit]) -> None:
        self._before, self.given = list(agent.names), given
        self.layers = {layer.name: layer for layer in edited(agent.layers, edits)}
        self.added: dict[str, Item] = {}
        self._changes: defaultdict[str, list[Change]] = defaultdict(list)
        for edit in edits:
            if isinstance(edit, Add):
                settings = (f"{name}={literal(value)}" for name, value in edit.settings.items())
                call = f"{edit.kind}({', '.join(settings)})"
                self.added = {edited((), [edit])[0].name: Item(call, call=call), **self.added}
            elif isinstance(edit, Configure | Retarget):
                self._changes[edit.layer].append(edit)
        self._start = [*self.added, *(layer.name for layer in given)]
        self.order = rearranged(self._start, list(self.layers))
        self.changes = {name: own for name, own in self._changes.items() if name in self.order}

    def function(self, name: str) -> str:
        """The source of a function that makes all the edits, or a blank if there are none."""
        moved = [n for n, was in enumerate(self._start) if self.order[n] != was]
        order = self.order[moved[0] : moved[-1] + 1] if moved else []
        added = {class_called(item.call): item.call for item in self.added.values()}
        if not (added or self.changes or order):
            return ""
        return adjusting_function(name, added, self.changes, self.layers, order)

    def shortfall(self, function: str) -> str:
        """What a library that adds layers of its own keeps the list from doing, if anything."""
        theirs = [name for name in self._before if name not in self._start]
        is_in_reach = rearranged(self._before, self.order) == list(self.layers)
        places = [n for n, name in enumerate(self._before) if name in self._start]
        is_in_one_piece = not places or places[-1] - places[0] < len(places)
        is_same = self._before == list(self.layers) or (is_in_reach and is_in_one_piece)
        if not theirs or (is_same and self.changes == self._changes):
            return ""
        return (
            f"No list of yours gives the very stack that you tried. `{function}` adds"
            f" {listed(map(short_name, theirs), 4)} itself, and decides where yours stand among"
            " them. Your list can only order and change your own layers."
        )


def _for_an_unseen_call(goal: _Goal) -> tuple[Paste, ...]:
    if function := goal.function("adjusted"):
        where = "Where the agent is made, with your list in place of `layers`"
        return Paste("Below your imports", function), Paste(where, "middleware = adjusted(layers)")
    return ()


def _rewritten(goal: _Goal, file: SourceFile, written: WrittenList) -> tuple[str, str]:
    """What must be defined first, and the new value of the list."""
    names = (f"adjusted_{number}" if number > 1 else "adjusted" for number in count(1))
    name = next(each for each in names if not file.has_name(each))
    if not (function := goal.function(name)):
        return "", written.text
    with suppress(_NotSpeltOutError):
        return _as_a_list(goal, file, written, name)
    return function, f"{name}({written.text})"


def _as_a_list(goal: _Goal, file: SourceFile, written: WrittenList, name: str) -> tuple[str, str]:
    entries: list[_Entry] = [(item, (layer,)) for layer, item in goal.added.items()]
    entries += _movable(goal, written.items, goal.given)
    left = dict(goal.changes)
    placed: list[tuple[int, Item]] = []
    for item, layers in entries:
        own = left.get(layers[0]) if item.call else None
        if own and (call := with_changes(item.call, goal.layers[layers[0]], own)):
            item = replace(item, text=call)
            del left[layers[0]]
        # An entry that gives no layer this time, as under a condition, follows the one before it.
        last = placed[-1][0] if placed else -1
        placed.append((goal.order.index(layers[0]) if layers else last, item))
    value = _bracketed([item for _, item in sorted(placed, key=lambda each: each[0])])
    kinds = sorted({class_called(item.call) for item in goal.added.values()})
    imports = [f"from {LIBRARY} import {kind}" for kind in kinds if not file.has_name(kind)]
    if not left:
        return "\n".join(imports), value
    function = adjusting_function(name, {}, left, goal.layers, ())
    return "\n\n\n".join(filter(None, ["\n".join(imports), function])), f"{name}({value})"


def _movable(goal: _Goal, items: Sequence[Item], layers: Sequence[Middleware]) -> Iterator[_Entry]:
    """The entries, of which each that the edits reach into is spelt out."""
    sizes = [item.size for item in items]
    spare = len(layers) - sum(filter(None, sizes))
    if sizes.count(None) > 1 or spare < 0 or (spare and None not in sizes):
        raise _NotSpeltOutError
    for item in items:
        size = spare if item.size is None else item.size
        own, layers = layers[:size], layers[size:]
        names = tuple(layer.name for layer in own)
        start = goal.order.index(names[0]) if names else 0
        stays_whole = tuple(goal.order[start : start + size]) == names
        if item.inner is not None and not (stays_whole and goal.changes.keys().isdisjoint(names)):
            yield from _movable(goal, item.inner, own)
        elif stays_whole and (not item.call or _could_make(item.call, own[0])):
            yield item, names
        else:
            raise _NotSpeltOutError


def _could_make(call: str, layer: Middleware) -> bool:
    """False if the list was changed in a way that its file does not show."""
    called = class_called(call)
    return not called.endswith("Middleware") or any(k.__name__ == called for k in type(layer).mro())


def _bracketed(items: Sequence[Item]) -> str:
    lines = []
    for item in items:
        lines += [*item.above, f"{item.text},  {item.beside}".rstrip()]
    return "\n".join(["[", *(INDENT + line for line in lines), "]"]) if lines else "[]"
