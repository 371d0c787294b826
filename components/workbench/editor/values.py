"""One key's value while it is being edited."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from components.markup import choices_of, compact, pretty
from components.workbench.editor.messages import MessageList
from components.workbench.forms import LONGEST_IN_A_BOX, same_text, text_of, value_of
from graphstep import views
from graphstep.analysis.views import Editable
from graphstep.common.limits import parse_json
from graphstep.errors import InputError


@dataclass
class KeyEdit:
    """One key being edited. It shows as a typed box, as a list of messages, or as JSON."""

    original: Editable
    box: str
    as_json: bool = False
    text: str = ""
    messages: MessageList | None = None
    held_back: int = 0
    """The length of a text that is too long for the box. Left empty, the box stands for it."""
    unset: bool = False
    error: str = ""
    revision: int = 0
    """Rises when the text is replaced, so that the browser replaces what was typed."""
    _shown: tuple[str, views.Json] | None = field(default=None, repr=False)
    """The text that the box began with, and the value that it stands for."""

    def __post_init__(self) -> None:
        if self.original.is_set:
            self._show(self.original.value, as_json=False)
        elif self.entry.kind == "messages":
            self._show([], as_json=False)
        else:
            self.as_json = self.entry.kind == "json"

    @property
    def entry(self) -> views.Field:
        return self.original.field

    @property
    def is_touched(self) -> bool:
        if self.unset or not (self.original.is_set or self.messages):
            return self.unset or bool(self.text)
        try:
            value = self.value()
        except InputError:
            return True
        return self.is_changed(value) if self.original.is_set else bool(value)

    def take(self, typed: Mapping[str, str]) -> None:
        self.text = typed.get(self.box, self.text)
        if self.messages:
            self.messages.take(typed)

    def value(self) -> views.Json:
        """The value that is typed. Raises `InputError` if the text spells none."""
        if self.messages:
            return self.messages.value()
        if self._shown and same_text(self._shown[0], self.text):
            return self._shown[1]
        return parse_json(self.text, "This") if self.as_json else value_of(self.entry, self.text)

    def is_changed(self, value: views.Json) -> bool:
        # As text, since in Python 1 equals 1.0 and True.
        return not self.original.is_set or compact(value) != compact(self.original.value)

    def switch_view(self) -> None:
        was_json = self.as_json
        if self._shown is None and not self.text.strip():
            self.as_json, self.revision = not was_json, self.revision + 1
            return
        self._show(self.value(), as_json=not was_json)
        if was_json and self.as_json:
            raise InputError("Its usual box cannot hold this value, so it stays as JSON.")

    def refuse(self, error: InputError) -> None:
        """Show an error beside the box, or beside the message that it names."""
        place = re.match(rf"`{re.escape(self.entry.name)}\[(\d+)\]`", str(error))
        if self.messages and (place or self.messages.opened):
            self.messages.refuse(int(place[1]) if place else None, str(error))
        else:
            self.error = str(error)

    def _show(self, value: views.Json, *, as_json: bool) -> None:
        self.as_json = as_json or not self._fits(value)
        self.messages, self.revision = None, self.revision + 1
        if self.as_json:
            self.text = pretty(value)
        elif self.entry.kind == "messages":
            self.messages, self.text = MessageList.of(self.box, value), ""
        else:
            self.text = text_of(self.entry, value)
        self.held_back = len(self.text) if len(self.text) > LONGEST_IN_A_BOX else 0
        if self.held_back:
            self.text = ""
        self._shown = self.text, value

    def _fits(self, value: views.Json) -> bool:
        match self.entry.kind:
            case "messages":
                return MessageList.holds(value)
            case "text":
                return isinstance(value, str)
            case "integer" | "number":
                return type(value) is int or (type(value) is float and self.entry.kind == "number")
            case "boolean" | "choice":
                return text_of(replace(self.entry, kind="json"), value) in choices_of(self.entry)
        return False
