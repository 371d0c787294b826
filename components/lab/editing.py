"""What the composer's switches and forms do, and saving, opening and exporting a stack."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from typing import Any

from components.lab.actions import on, perform
from components.lab.composer import Composer, Keyed, catalogue, stacks
from components.lab.state import Lab
from components.screen.events import Event
from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.codegen import files
from graphstep.features.codegen.presets import example
from graphstep.features.codegen.views import Setting
from graphstep.views import GraphView

_Handler = Callable[[Lab, Composer, Any], None]
_TAB_OF = {"layers": "stack", "faults": "faults"}


def _on(action: str) -> Callable[[_Handler], _Handler]:
    """Register a handler that takes the stack and the event's value, or else its typed text."""

    def register(handler: _Handler) -> _Handler:
        @on(action)
        def with_stack(lab: Lab, event: Event) -> None:
            if composer := lab.composer:
                known = set(composer.problems)
                handler(lab, composer, event.text_or_value)
                _reveal(lab, [place for place in composer.problems if place not in known])

        return handler

    return register


def _reveal(lab: Lab, places: list[str]) -> None:
    """Bring the first of these fields into view."""
    for head, *rest in (place.split(".") for place in places[:1]):
        lab.tab = _TAB_OF.get(head, "agent") if head else lab.tab
        if head == "layers" and rest:
            lab.opened = rest[0]


@_on("reveal")
def _reveal_problem(lab: Lab, composer: Composer, value: None) -> None:
    _reveal(lab, list(composer.problems))


# Forms


@_on("set")
def _set(lab: Lab, composer: Composer, value: tuple[str, Any]) -> None:
    *path, name = value[0].split(".")
    with composer.editing() as keyed:
        part, form = _part(keyed, path)
        for setting in form:
            if setting.name == name:
                part[name] = _parsed(setting, value[1])


def _part(keyed: Keyed, path: list[str]) -> tuple[dict[str, Any], tuple[Setting, ...]]:
    """The part of the stack at a path, and its form. One that has just been removed has none."""
    forms, output = catalogue().forms, keyed.stack["output"]
    match path:
        case []:
            return keyed.stack, forms["agent"]
        case ["faults"]:
            return keyed.stack["faults"], forms["faults"]
        case ["layers", key] if key in keyed.layers:
            return keyed.layers[key], catalogue().kinds[keyed.layers[key]["kind"]].settings
        case ["output"] if output:
            return output, forms["output"]
        case ["output", "fields", index] if output and int(index) < len(output["fields"]):
            return output["fields"][int(index)], forms["field"]
    return {}, ()


def _parsed(setting: Setting, typed: Any) -> Any:
    if setting.widget == "words":
        return [word for each in re.split("[,，]", typed) if (word := each.strip())]
    return None if setting.optional and not str(typed).strip() else typed


@_on("output")
def _toggle_output(lab: Lab, composer: Composer, value: tuple[str, bool]) -> None:
    fields = [{"name": "answer", "type": "text", "description": "The reply to the user."}]
    with composer.editing() as keyed:
        usual = {"name": "Answer", "strategy": "tool", "fields": fields}
        keyed.stack["output"] = usual if value[1] else None


@_on("add_field")
def _add_field(lab: Lab, composer: Composer, value: None) -> None:
    with composer.editing() as keyed:
        if output := keyed.stack["output"]:
            name = f"field_{len(output['fields']) + 1}"
            output["fields"].append({"name": name, "type": "text", "description": ""})


@_on("remove_field")
def _remove_field(lab: Lab, composer: Composer, index: str) -> None:
    with composer.editing() as keyed:
        if output := keyed.stack["output"]:
            del output["fields"][int(index) : int(index) + 1]


@_on("add_example")
def _add_example(lab: Lab, composer: Composer, request: str) -> None:
    if request.strip():
        with composer.editing() as keyed:
            keyed.stack["examples"].append(example(request.strip()[:40], request))


@_on("remove_example")
def _remove_example(lab: Lab, composer: Composer, index: str) -> None:
    with composer.editing() as keyed:
        del keyed.stack["examples"][int(index) : int(index) + 1]


# Layers


@_on("add")
def _add(lab: Lab, composer: Composer, kind: str) -> None:
    lab.tab, lab.opened = "stack", composer.add(catalogue().kinds[kind])


@_on("switch_kind")
def _switch_kind(lab: Lab, composer: Composer, value: tuple[str, bool]) -> None:
    kind, is_on = catalogue().kinds[value[0]], value[1]
    keys = composer.keys_of(kind.id)
    if not is_on:
        with composer.editing() as keyed:
            for key in keys:
                keyed.layers[key]["on"] = False
    elif keys or kind.risk:
        _switch(lab, composer, (keys[0] if keys else composer.add(kind), True))
    else:
        composer.add(kind)


@_on("switch")
def _switch(lab: Lab, composer: Composer, value: tuple[str, bool]) -> None:
    key, is_on = value
    if key not in composer.keyed.layers:
        return
    if is_on and composer.kind(key).risk:
        lab.tab, lab.opened = "stack", key  # where the risk is told, above the button for `allow`
        return
    with composer.editing() as keyed:
        keyed.layers[key]["on"] = is_on


def graph_after(lab: Lab, event: Event) -> GraphView | None:
    """The other graph that a switch would make, if any. The lab stays as it is."""
    if not (lab.composer and event.action in ("switch", "switch_kind")):
        return None
    trial = Lab(lab.composer.trial())
    before = trial.subject.behaviour
    perform(trial, event)
    return None if trial.subject.behaviour == before else trial.graph


@_on("allow")
def _allow(lab: Lab, composer: Composer, key: str) -> None:
    with composer.editing() as keyed:
        keyed.layers.get(key, {})["on"] = True


@_on("remove")
def _remove(lab: Lab, composer: Composer, key: str) -> None:
    with composer.editing() as keyed:
        keyed.layers.pop(key, None)


# Keeping


@_on("save")
def _save(lab: Lab, composer: Composer, title: str) -> None:
    if composer.problems.keys() - {"title"}:
        composer.require_valid()
    if title.strip() != composer.saved_as and title.strip() in stacks().saved():
        lab.asking = ("replace", title)
    else:
        _replace(lab, composer, title)


@_on("replace")
def _replace(lab: Lab, composer: Composer, title: str) -> None:
    with composer.editing() as keyed:
        keyed.stack["title"] = title
    composer.require_valid()
    stacks().save(composer.reading.id)
    composer.saved_as, lab.notice = composer.title, f"Saved as “{composer.title}”."


@on("open_saved")
def _open_saved(lab: Lab, event: Event) -> None:
    lab.open_stack(stacks().open_saved(event.value), saved_as=event.value)


@on("delete_saved")
def _ask_to_delete(lab: Lab, event: Event) -> None:
    lab.asking = ("delete", event.value)


@on("delete")
def _delete(lab: Lab, event: Event) -> None:
    stacks().delete(event.value)


@on("open_file")
def _open_file(lab: Lab, event: Event) -> None:
    name, data = event.value[0], base64.b64decode(event.value[1])
    if len(data) > files.STACK.most_bytes:
        raise InputError(files.STACK.too_large(name))
    lab.open_stack(stacks().take_in(parse_json(data, name), name))


@_on("export")
def _export(lab: Lab, composer: Composer, form: str) -> None:
    composer.require_valid()
    if form == "file":
        suffix, data = files.STACK.suffix, files.file_text(composer.composed.stack).encode()
    else:
        suffix, data = ".zip", stacks().export(composer.reading.id, server=form == "server")
    lab.save_file(files.slug(composer.title) + suffix, data)
