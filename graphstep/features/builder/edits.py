"""The changes that the builder makes to a draft, which is JSON with every setting spelt out.

They keep references whole. Whether the result is well-formed is for the worker to say.
"""

from __future__ import annotations

import copy
import itertools
import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from graphstep.common.limits import parse_json
from graphstep.errors import InputError, NotFoundError
from graphstep.features.builder.expressions import ExpressionError, parse
from graphstep.features.builder.inference import Uses, empty_value
from graphstep.features.builder.renaming import rename_field, rename_in_node
from graphstep.features.builder.value_types import fits
from graphstep.structure.paths import spread
from graphstep.views import END, START, Json

_Edit = TypeVar("_Edit", bound=Callable[..., object])
EDITS: dict[str, Callable[..., object]] = {}

_FIRST_NAMES = {"set": "step", "model": "call_model", "python": "function"}
_FIRST_SETTINGS: dict[str, Json] = {"set": {"sets": [{}]}, "python": {"code": "return {}"}}


def _edit(function: _Edit) -> _Edit:
    EDITS[function.__name__] = function
    return function


@dataclass(frozen=True)
class Guesses:
    """The fields that the builder looks after, until the user changes them by hand."""

    made: frozenset[str] = frozenset()
    """Made by typing a new name into a node, so that mending the name takes them away again."""
    typed: frozenset[str] = frozenset()
    """Their type and default follow the values that they are set to."""
    inputs: frozenset[str] = frozenset()
    """Added because something reads them. Their type follows what is done with them later."""


def edited(draft: Json, name: str, *arguments: Json) -> tuple[Json, object]:
    """A changed copy of the draft, and what the edit returns."""
    changed = copy.deepcopy(draft)
    try:
        return changed, EDITS[name](changed, *arguments)
    except (KeyError, IndexError, StopIteration):
        raise NotFoundError("That part of the draft is no longer there.") from None


def guess_fields(before: Json, draft: Json, edit: str, path: Json, guesses: Guesses) -> Guesses:
    """Bring the guessed fields of an edited draft up to date. `path` is the first argument."""
    earlier = {field["name"]: field for field in before["fields"]}
    kept = {field["name"] for field in draft["fields"] if field == earlier.get(field["name"])}
    made, typed = guesses.made & kept, guesses.typed & kept
    inputs = guesses.inputs & kept
    if edit == "add_used_field" and draft["fields"][-1]["input"]:
        inputs |= {draft["fields"][-1]["name"]}
    elif inputs and edit in ("change", "assign"):
        _follow_uses(draft, inputs)
    if edit not in ("name_field", "assign"):
        return Guesses(made, typed, inputs)
    holder, key = _place(draft, path)
    if edit == "name_field":
        made |= _names(draft["fields"]) - _names(before["fields"])
        old = _place(before, path)[0][key]
        if old in made and not _is_mentioned(draft, old):
            delete_field(draft, old)
    name = holder.get("field")
    if "value" in holder and name in _names(draft["fields"]):
        field = _named(draft["fields"], name)
        is_blank = (field["type"], field.get("default"), field["input"]) == ("text", None, False)
        if name in typed or (is_blank and field["reducer"] == "replace" and _set_once(draft, name)):
            typed |= {name}
            _infer(draft, field)
    return Guesses(made, typed, inputs)


def _follow_uses(draft: Json, names: Collection[str]) -> None:
    """Give these fields another type, where theirs goes wrong and that one never does."""
    uses = Uses(draft)
    for name in sorted(names):
        is_wrong = uses.misfits(name, _named(draft["fields"], name)["type"])
        if is_wrong and not uses.misfits(name, kind := uses.kind(name)):
            change_field(draft, name, "type", kind)
            uses = Uses(draft)


def _set_once(draft: Json, name: str) -> bool:
    parts = (p for n in draft["nodes"] for p in (n, *n.get("sets", ()), *n.get("outputs", ())))
    return sum(name in (part.get("field"), part.get("into")) for part in parts) == 1


def _infer(draft: Json, field: Json) -> None:
    """Give a field the type that its uses call for, and a start if it is worked out from itself."""
    name = field["name"]
    field |= {"type": Uses(draft).kind(name), "default": None}
    for each in (each for node in draft["nodes"] for each in node.get("sets", ())):
        with suppress(ExpressionError):
            if each["field"] == name and name in parse(each["value"]).reads and not field["input"]:
                start_empty(draft, name)


def _place(draft: Json, path: str) -> tuple[Json, str | int]:
    """The list or object that holds what a path such as `nodes.2.name` names, and the key there."""
    *outer, last = (int(part) if part.isdecimal() else part for part in path.split("."))
    for part in outer:
        draft = draft[part]
    if draft is None:
        raise KeyError(path)
    return draft, last


def _named(parts: Json, name: str) -> Json:
    return next(part for part in parts if part["name"] == name)


def _names(parts: Json) -> set[str]:
    return {part["name"] for part in parts}


def _unused(stem: str, taken: Collection[str]) -> str:
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _new_name(name: str, old: str, taken: Collection[str], what: str) -> str:
    if not (name := name.strip()):
        raise InputError(f"A {what} needs a name.")
    if name != old and name in taken:
        raise InputError(f"There is already a {what} called `{name}`.")
    return name


# Settings


@_edit
def change(draft: Json, path: str, value: Json) -> None:
    holder, key = _place(draft, path)
    holder[key] = value


@_edit
def change_optional(draft: Json, path: str, text: str) -> None:
    change(draft, path, text.strip() or None)


@_edit
def change_words(draft: Json, path: str, text: str) -> None:
    change(draft, path, words(text))


@_edit
def switch(draft: Json, path: str, on: bool) -> None:
    """Turn a policy on, with its usual settings, or off."""
    change(draft, path, {} if on else None)


@_edit
def append(draft: Json, path: str, value: Json) -> None:
    holder, key = _place(draft, path)
    holder[key].append(value)


@_edit
def remove(draft: Json, path: str) -> None:
    holder, key = _place(draft, path)
    del holder[key]


# Nodes and edges


@_edit
def add_node(draft: Json, kind: str, source: str | None = None, target: str | None = None) -> str:
    """Add a node on an edge, after a node, or else at the end. Returns its name."""
    name = _unused(_FIRST_NAMES.get(kind, kind), _names(draft["nodes"]))
    node = {"kind": kind, "name": name, **copy.deepcopy(_FIRST_SETTINGS.get(kind, {}))}
    talk = next((field["name"] for field in draft["fields"] if field["type"] == "messages"), "")
    if talk and kind in ("model", "agent", "tools"):
        node |= {"history": talk} | ({} if kind == "tools" else {"into": talk})
    draft["nodes"].append(node)
    edges = draft["edges"]
    if source in (None, END):
        last = [START, *(each["name"] for each in draft["nodes"][:-1])]
        edges += [{"source": each, "target": END} for each in last if not _targets(draft, each)]
        source, split = None, [edge for edge in edges if edge["target"] == END]
        # Branches that all run are waited for, or the node would run once for each.
        is_plain = not any(edge.get("when") or edge.get("each") for edge in edges)
        reached = spread([START], partial(_targets, draft))
        if is_plain and split[1:] and all(edge["source"] in reached for edge in split):
            node["join"] = True
    elif target is None:
        split = [edge for edge in edges if edge["source"] == source]
        # A node that leads on already gets a second branch.
        split = split if len(split) == 1 and split[0]["target"] == END else []
    else:
        split = [edge for edge in edges if (edge["source"], edge["target"]) == (source, target)]
    after = split[0]["target"] if split else END
    for edge in split:
        edge["target"] = name
    if source and not split:
        edges.append({"source": source, "target": name})
    edges.append({"source": name, "target": after})
    return name


@_edit
def rename_node(draft: Json, old: str, new: str) -> str:
    new = _named(draft["nodes"], old)["name"] = _new_name(new, old, _names(draft["nodes"]), "node")
    for edge, end in itertools.product(draft["edges"], ("source", "target")):
        if edge[end] == old:
            edge[end] = new
    return new


@_edit
def delete_node(draft: Json, name: str) -> None:
    """If it had one way on, what led to it leads there now."""
    draft["nodes"].remove(_named(draft["nodes"], name))
    onward = _targets(draft, name) - {name}
    others = [edge for edge in draft["edges"] if name not in (edge["source"], edge["target"])]
    kept = []
    for edge in (each for each in draft["edges"] if each["source"] != name):
        if edge["target"] == name:
            if len(onward) != 1:
                continue
            edge |= {"target": next(iter(onward)), "each": ""}
            siblings = [each for each in others if each["source"] == edge["source"]]
            chooses = any(each["when"] for each in (edge, *siblings))
            is_idle = edge["target"] == END or any(s["target"] == edge["target"] for s in siblings)
            if not chooses and (edge["target"] == edge["source"] or (siblings and is_idle)):
                continue
            if is_idle and not edge["when"] and not all(each["when"] for each in siblings):
                continue  # It would be a second "otherwise".
        kept.append(edge)
    draft["edges"] = kept


@_edit
def connect(draft: Json, source: str, target: str) -> None:
    if source == END or target == START:
        raise InputError("No edge can leave END, or lead to START.")
    leaving = [edge for edge in draft["edges"] if edge["source"] == source]
    if any(edge["target"] == target and not edge["when"] for edge in leaving):
        raise InputError("These two are connected already.")
    # An only edge to END just held the place, unless the new one makes a loop that needs a way out.
    is_spare = [(edge["target"], edge["when"]) for edge in leaving] == [(END, "")]
    if is_spare and source not in spread([target], partial(_targets, draft)):
        leaving[0]["target"] = target
    else:
        draft["edges"].append({"source": source, "target": target})


def _targets(draft: Json, source: str) -> set[str]:
    return {edge["target"] for edge in draft["edges"] if edge["source"] == source}


@_edit
def disconnect(draft: Json, source: str, target: str) -> None:
    draft["edges"] = [e for e in draft["edges"] if (e["source"], e["target"]) != (source, target)]


@_edit
def raise_rule(draft: Json, index: int) -> None:
    """Swap a rule with the one that is tried before it."""
    edges = draft["edges"]
    source = edges[index]["source"]
    other = next(
        n for n in reversed(range(index)) if edges[n]["source"] == source and edges[n]["when"]
    )
    edges[index], edges[other] = edges[other], edges[index]


@_edit
def name_item(draft: Json, index: int, name: str) -> None:
    """Rename the item of a `Send`, in the node that gets it too."""
    edge = draft["edges"][index]
    old, new = edge["item"], _new_name(name, edge["item"], _names(draft["fields"]), "field")
    if edge["target"] != END and old not in _names(draft["fields"]):
        rename_in_node(_named(draft["nodes"], edge["target"]), old, new)
    for each in draft["edges"]:
        if each["target"] == edge["target"]:
            each["item"] = new


# Fields


@_edit
def add_field(draft: Json, name: str, kind: str = "text", is_input: bool = False) -> None:
    name = _new_name(name, "", _names(draft["fields"]), "field")
    kind = "messages" if name == "messages" else kind
    reducer = "messages" if kind == "messages" else "replace"
    draft["fields"].append({"name": name, "type": kind, "reducer": reducer, "input": is_input})


@_edit
def change_field(draft: Json, name: str, key: str, value: Json) -> None:
    field = _named(draft["fields"], name)
    if key == "name":
        return rename_field(draft, name, _new_name(value, name, _names(draft["fields"]), "field"))
    field[key] = typed_value(field, value) if key == "default" else value
    if key == "type" and (value == "messages" or field["reducer"] == "messages"):
        field["reducer"] = "messages" if value == "messages" else "replace"
    if key == "type":
        field["default"] = _converted(field, field["default"])
        for given in (each["input"] for each in draft["examples"] if name in each["input"]):
            given[name] = _converted(field, given[name])
    return None


def _converted(field: Json, value: Json) -> Json:
    """A value in a field's new type, if it reads as one, as "150" does as a number."""
    if value is None or fits(value, field["type"]):
        return value
    if not value:
        return empty_value(field["type"])
    with suppress(InputError):
        new = typed_value(field, value if isinstance(value, str) else json.dumps(value))
        return new if fits(new, field["type"]) else value
    return value


@_edit
def add_used_field(draft: Json, name: str, is_input: bool) -> None:
    """Add a field that nodes or rules name already, of the type that they use it as."""
    add_field(draft, name, "text", is_input)
    if (field := draft["fields"][-1])["type"] == "text":
        _infer(draft, field)
    if field["type"] == "messages":
        field["reducer"] = "messages"


@_edit
def start_empty(draft: Json, name: str) -> None:
    field = _named(draft["fields"], name)
    field["default"] = empty_value(field["type"])


@_edit
def delete_field(draft: Json, name: str) -> None:
    draft["fields"].remove(_named(draft["fields"], name))
    for example in draft["examples"]:
        example["input"].pop(name, None)


@_edit
def name_field(draft: Json, path: str, name: str) -> None:
    """Name the field that a node writes or converses in. A new name makes a new field."""
    holder, key = _place(draft, path)
    holder[key] = name.strip()
    if holder[key] and holder[key] not in _names(draft["fields"]):
        add_field(draft, name, "messages" if key == "history" else "text", key == "history")


@_edit
def assign(draft: Json, path: str, value: str) -> None:
    """Set an assignment's value, which `guess_fields` then takes its field's type from."""
    change(draft, path, value)


def _is_mentioned(draft: Json, name: str) -> bool:
    """Errs towards yes: the name counts wherever it stands as a word, even in a text."""
    text = json.dumps([draft["nodes"], draft["edges"]], ensure_ascii=False).replace("\\n", " ")
    return not name.isidentifier() or bool(re.search(rf"\b{name}\b", text))


@_edit
def fill_example(draft: Json, index: int, name: str, text: str) -> None:
    given = draft["examples"][index]["input"]
    given[name] = typed_value(_named(draft["fields"], name), text)
    if given[name] is None:
        del given[name]


def typed_value(field: Json, text: str) -> Json:
    """What was typed as a field's value. Blank is None, and `""` is the empty text."""
    kind, word = field["type"], text.strip()
    if not word:
        return None
    if kind == "text":
        return "" if word == '""' else text
    if kind == "boolean" and word.lower() in ("true", "yes", "false", "no"):
        return word.lower() in ("true", "yes")
    if kind == "messages" and not word.startswith("["):
        return [{"role": "user", "content": text}]
    if kind == "texts" and not word.startswith("["):
        return words(text)
    return parse_json(word, f"The value of `{field['name']}`")


def words(text: str) -> list[str]:
    return [word.strip() for word in re.split("[,，、\n]", text) if word.strip()]
