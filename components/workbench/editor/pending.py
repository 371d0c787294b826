"""A fork in the making: what is to be edited, or written as a node, at one snapshot."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from components.workbench.editor.messages import MessageList
from components.workbench.editor.values import KeyEdit
from graphstep import views
from graphstep.analysis.views import Edit, Preview
from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.worker.travel.api import Travel

_NO_OUTPUT = "{}"
_serials = itertools.count()


@dataclass(eq=False)
class PendingEdit:
    travel: Travel
    run_id: str
    at: int
    state: views.State
    stage: Literal["edit", "review", "write"] = "edit"
    keys: dict[str, KeyEdit] = field(default_factory=dict)
    """The keys that are open for editing."""
    reviewed: tuple[Edit, Preview] | None = None
    """The edit whose difference is on the screen. Only that is ever applied."""
    node: str = ""
    output: str = _NO_OUTPUT
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def is_touched(self) -> bool:
        return self.output != _NO_OUTPUT or any(key.is_touched for key in self.keys.values())

    def take(self, typed: Mapping[str, str]) -> None:
        self.node, self.output = typed.get("node", self.node), typed.get("output", self.output)
        for key in self.keys.values():
            key.take(typed)

    def forget_errors(self) -> None:
        for key in self.keys.values():
            key.error = ""
            for row in key.messages.rows if key.messages else ():
                row.error = ""

    def open(self, name: str) -> KeyEdit:
        if name not in self.keys:
            original = self.travel.editable(self.run_id, name, self.at, self.state.level)
            self.keys[name] = KeyEdit(original, f"key{next(_serials)}")
        return self.keys[name]

    def review(self) -> None:
        """Move on to the difference, unless something is refused."""
        values, faults = {}, len(self.keys)
        for name, key in self.keys.items():
            with beside(key):
                if not key.unset and key.is_changed(value := key.value()):
                    values[name] = self._shortened(name, value)
                faults -= 1
        if faults:
            return
        unset = tuple(name for name, key in self.keys.items() if key.unset)
        edit = Edit(self.at, values, unset, self.state.level)
        try:
            self.reviewed, self.stage = (edit, self.travel.preview(self.run_id, edit)), "review"
        except InputError as error:
            if not self._blame(edit, error):
                raise

    def write(self, *, replay: bool, run_tools: bool | tuple[str, ...] = False) -> views.RunView:
        output = parse_json(self.output, "The output")
        return self.travel.write_as(
            self.run_id, self.node, output, self.at, replay=replay, run_tools=run_tools
        )

    def _shortened(self, name: str, value: views.Json) -> views.Json:
        """The value with each untouched message as its id, which the worker need not compare."""
        reducer = next(key.reducer for key in self.state.keys if key.name == name)
        old = self.keys[name].original.value
        if reducer != "add_messages" or not (MessageList.holds(old) and MessageList.holds(value)):
            return value
        known = {str(each["id"]): each for each in old if each.get("id")}
        return [{"id": m["id"]} if known.get(str(m.get("id"))) == m else m for m in value]

    def _blame(self, edit: Edit, error: InputError) -> bool:
        """Put an error beside each key that is refused by itself. False if none is."""
        if len(edit.set) == 1 and not edit.unset:
            self.keys[next(iter(edit.set))].refuse(error)
            return True
        faults = len(edit.set)
        for name, value in edit.set.items():
            with beside(self.keys[name]):
                self.travel.preview(self.run_id, Edit(self.at, {name: value}, (), edit.level))
                faults -= 1
        return faults > 0


@contextmanager
def beside(key: KeyEdit) -> Iterator[None]:
    """Show a refusal beside the key's box."""
    try:
        yield
    except InputError as error:
        key.refuse(error)
