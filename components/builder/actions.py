"""What each button and box of the builder does."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from components.builder.state import Builder, Opened, drafts, starter
from components.lab.composer import stacks
from components.lab.state import preset
from components.screen.events import Event, Handlers
from graphstep.common.limits import parse_json
from graphstep.errors import GraphstepError, InputError
from graphstep.features.builder.edits import Guesses, edited, guess_fields
from graphstep.features.builder.files import DRAFT
from graphstep.features.codegen.files import file_text, slug
from graphstep.views import END, START, Json

handlers = Handlers[Builder]()
_Handler = Callable[[Builder, Any], None]


def on(action: str) -> Callable[[_Handler], _Handler]:
    """Register a handler that takes the event's value. A draft on the Run view follows edits."""

    def register(handler: _Handler) -> _Handler:
        @handlers.on(action)
        def with_value(builder: Builder, event: Event) -> None:
            handler(builder, event.text_or_value)
            if builder.view == "run" and action in ("view", "undo", "redo", "edit", "accept"):
                builder.prepare_run()

        return handler

    return register


def perform(builder: Builder, event: Event) -> None:
    # Leaving a box by clicking on something else must not take away the box's refusal.
    if event.action not in ("refresh", "select", "tab"):
        builder.errors, builder.notice, builder.download, builder.link = {}, "", None, ""
    handlers.dispatch(builder, event)
    builder.select(builder.selected)


def _apply(builder: Builder, name: str, *arguments: Json, is_typed: bool = True) -> object:
    """Make one of `edits.EDITS`. Python that the user types needs no further accepting."""
    draft, result = edited(builder.draft, name, *arguments)
    guesses = guess_fields(builder.draft, draft, name, arguments[0], builder.opened.guesses)
    builder.change(draft, accept=is_typed and not builder.opened.reading.unaccepted)
    builder.opened.guesses = guesses
    return result


# Looking


@on("refresh")
def _refresh(builder: Builder, value: None) -> None:
    """Only asks for the scene again."""


@on("dismiss")
def _dismiss(builder: Builder, value: None) -> None:
    builder.offered = builder.deleting = None


@on("view")
def _view(builder: Builder, view: str) -> None:
    builder.view = view


@on("tab")
def _tab(builder: Builder, tab: str) -> None:
    builder.tab = tab


@on("select")
def _select(builder: Builder, value: str) -> None:
    builder.selected, builder.tab = tuple(json.loads(value)), "selection"


@on("go_to_flaw")
def _go_to_flaw(builder: Builder, value: str) -> None:
    place, *selection = json.loads(value)
    builder.selected = tuple(name for name in selection if name)
    builder.tab = "state" if place.startswith("fields") else "selection"
    builder.view = "build" if builder.view == "run" else builder.view
    if place.startswith("examples"):
        builder.tab = "about"
    builder.focus_on(f"gs-at-{place}")


# Editing


@on("edit")
def _edit(builder: Builder, value: str | list[Any]) -> None:
    """A button gives an edit with its arguments. A box adds what it holds as the last one."""
    name, *arguments = (
        json.loads(value) if isinstance(value, str) else [*json.loads(value[0]), value[1]]
    )
    _apply(builder, name, *arguments)
    if name == "append":
        rows = builder.draft
        for key in arguments[0].split("."):
            rows = rows[int(key) if key.isdecimal() else key]
        builder.focus_on(f"gs-at-{arguments[0]}.{len(rows) - 1}.field")


@on("add_node")
def _add_node(builder: Builder, kind: str) -> None:
    name = _apply(builder, "add_node", kind, *builder.selected)
    builder.selected, builder.tab = (str(name),), "selection"
    builder.focus_on("gs-node-name")


@on("add_field")
def _add_field(builder: Builder, name: str) -> None:
    _apply(builder, "add_field", name, "text", not builder.draft["fields"])


@on("rename")
def _rename(builder: Builder, value: list[str]) -> None:
    old = builder.current_name(value[0])
    builder.opened.renamed[old] = str(_apply(builder, "rename_node", old, value[1]))


@on("connect")
def _connect(builder: Builder, ends: list[str]) -> None:
    source, target = map(builder.current_name, ends)
    if target:
        _apply(builder, "connect", source, target)
        builder.selected, builder.tab = (source, target), "selection"


@on("delete")
def _delete(builder: Builder, value: None) -> None:
    if len(builder.selected) == 2:
        _apply(builder, "disconnect", *builder.selected)
    elif builder.selected not in ((), (START,), (END,)):
        _apply(builder, "delete_node", *builder.selected)


@on("use_stack")
def _use_stack(builder: Builder, value: list[str]) -> None:
    path, (origin, _, name) = value[0], value[1].partition(":")
    stack = (preset(name) if origin == "preset" else stacks().open_saved(name)).stack
    kept = {key: each for key, each in stack.items() if key not in ("faults", "examples", "model")}
    _apply(builder, "change", path, kept, is_typed=False)


@on("use_draft")
def _use_draft(builder: Builder, value: list[str]) -> None:
    path, (origin, _, name) = value[0], value[1].partition(":")
    reading = starter(name).reading if origin == "start" else drafts().open(name)[0]
    _apply(builder, "change", path, reading.draft | {"examples": []}, is_typed=False)


@on("undo")
def _undo(builder: Builder, value: None) -> None:
    _travel(builder, builder.opened.undos, builder.opened.redos)


@on("redo")
def _redo(builder: Builder, value: None) -> None:
    _travel(builder, builder.opened.redos, builder.opened.undos)


def _travel(builder: Builder, ahead: Any, behind: Any) -> None:
    if ahead:
        present = builder.draft, builder.selected
        builder.save(ahead[-1][0], accept=False)
        builder.selected = ahead.pop()[1]
        behind.append(present)
        builder.opened.guesses = Guesses()


@on("restore")
def _restore(builder: Builder, value: None) -> None:
    """Go back to the version that the run in view ran."""
    builder.change(builder.ran, accept=False)


# Opening and taking away


@on("go")
def _go(builder: Builder, query: str) -> None:
    builder.go(dict(parse_qsl(query)))


@on("open_file")
def _open_file(builder: Builder, value: list[str]) -> None:
    name, data = value[0], base64.b64decode(value[1])
    if len(data) > DRAFT.most_bytes:
        raise InputError(DRAFT.too_large(name))
    builder.offer(parse_json(data, name), name)


@on("accept")
def _accept(builder: Builder, value: str) -> None:
    if value == "offered" and builder.offered:
        builder.open(Opened(*drafts().save(builder.offered[0], None, accept=True)))
        builder.offered = None
    elif value == "open":
        builder.save(builder.draft, accept=True)


@on("ask_to_forget")
def _ask_to_forget(builder: Builder, key: str) -> None:
    builder.deleting = key


@on("forget")
def _forget(builder: Builder, key: str) -> None:
    drafts().delete(key)
    builder.deleting = None
    if builder.opened.saved and builder.opened.saved.key == key:
        builder.open(starter("blank"))


@on("share")
def _share(builder: Builder, value: None) -> None:
    try:
        builder.link, builder.link_error = DRAFT.to_link(drafts().file(builder.draft)), ""
    except GraphstepError as error:
        builder.link_error = str(error)


@on("export")
def _export(builder: Builder, form: str) -> None:
    name = slug(builder.draft["title"])
    if form == "file":
        name, data = name + DRAFT.suffix, file_text(drafts().file(builder.draft)).encode()
    else:
        name, data = f"{name}.zip", drafts().export(builder.draft, server=form == "server")
    builder.save_file(name, data)
