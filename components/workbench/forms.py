"""Forms for JSON values: from a value to the texts of its fields, and back."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from components.markup import choices_of, compact, pretty
from components.workbench.attached import file_limit, text_and_blocks, view_of, with_blocks
from graphstep import views
from graphstep.common.limits import parse_json
from graphstep.errors import InputError

_SECTION = "configurable"
LONGEST_IN_A_BOX = 500_000
"""Characters. A browser takes half a minute to lay out a box of a few megabytes of JSON."""


def text_of(entry: views.Field, value: views.Json) -> str:
    """What the field's box holds for a value."""
    if entry.kind == "messages":
        return _one_user_message(value) or (text_and_blocks(value) or [""])[0]
    return value if entry.kind == "text" and isinstance(value, str) else compact(value)


def value_of(entry: views.Field, text: str) -> views.Json:
    match entry.kind:
        case "text":
            return text
        case "messages":
            return [{"role": "user", "content": text}]
        case "integer" | "number":
            return _number(text, whole=entry.kind == "integer")
        case "boolean" | "choice":
            choices = choices_of(entry)
            if text not in choices:
                raise InputError("Pick one of the choices.")
    return parse_json(text, "This")


def arguments_of(text: str) -> dict[str, views.Json]:
    """A tool call's arguments, typed as JSON."""
    args = parse_json(text, "The text of the arguments")
    if not isinstance(args, dict):
        raise InputError('The arguments must be a JSON object, such as {"amount": 10}.')
    return args


def same_text(shown: str, typed: str) -> bool:
    """Whether a box was left alone. Browsers change its line ends and its NULs by themselves."""
    return typed in (shown, re.sub(r"\r\n?", "\n", shown).replace("\0", "\ufffd"))


def _number(text: str, *, whole: bool) -> int | float:
    for convert in (int,) if whole else (int, float):
        try:
            number = convert(text)
            if math.isfinite(number):
                return number
        except (ValueError, OverflowError):
            continue
    wanted = "a whole number, such as 42" if whole else "a number, such as 12.5"
    raise InputError(f"Type {wanted}, with no commas or units.")


def _one_user_message(value: views.Json) -> str | None:
    """The text of a value that is just one message from the user, in any usual spelling."""
    match value:
        case str(text) | [str(text)] | [["user" | "human", str(text)]]:
            return text
        case [{"role": "user" | "human", "content": str(text), **rest}] if not rest:
            return text
        case [{"type": "human", "content": str(text), **rest}] if not rest:
            return text
    return None


def _holds(entry: views.Field, value: views.Json) -> bool:
    """Whether the field's box would give the value back unchanged."""
    if entry.kind == "messages" and text_and_blocks(value):
        return True
    text = text_of(entry, value)
    if not text.strip() or (entry.secret and "\n" in text):
        return False
    try:
        return entry.kind == "messages" or compact(value_of(entry, text)) == compact(value)
    except InputError:
        return False


@dataclass
class Form:
    """One JSON value being typed: as a box for each field, or as JSON in one box."""

    name: str
    fields: Sequence[views.Field] = ()
    as_json: bool = False
    texts: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    attached: dict[str, list[views.Json]] = field(default_factory=dict)
    """The content blocks of the files that are attached to a chat box, by its name."""
    revision: int = field(default_factory=time.time_ns)
    """Changes when the texts are replaced, so that the browser replaces what was typed."""

    def __post_init__(self) -> None:
        self.as_json = not self.fields

    @property
    def file_limit(self) -> int:
        """The bytes that a chat box takes in a file. Only a run's inputs take any."""
        return file_limit() if self.name in ("input", "follow_up") else 0

    def box(self, entry: views.Field) -> str:
        """The name of a field's box. The JSON box has the form's own name."""
        return f"{self.name}.{entry.name}"

    def attachments(self, box: str) -> list[views.Attachment]:
        return [view_of(block) for block in self.attached.get(box, ())]

    def is_too_long(self, box: str) -> bool:
        return len(self.texts.get(box, "")) > LONGEST_IN_A_BOX

    def fill(self, value: views.Json, *, as_json: bool = False) -> None:
        """Show a value, in fields if they can hold it exactly. None empties the form."""
        by_name = {entry.name: entry for entry in self.fields}
        given = {} if value is None else value
        fits = isinstance(given, dict) and all(
            key in by_name and _holds(by_name[key], each) for key, each in given.items()
        )
        self.as_json = as_json or not fits or not self.fields
        if self.as_json:
            self.texts = {self.name: "" if value is None else pretty(value)}
        else:
            self.texts = {self.box(by_name[k]): text_of(by_name[k], v) for k, v in given.items()}
        self.errors, self.attached = {}, {}
        for entry in () if self.as_json else self.fields:
            if entry.kind == "messages" and (parts := text_and_blocks(given.get(entry.name))):
                self.attached[self.box(entry)] = parts[1]
        self.revision += 1

    def take(self, typed: Mapping[str, str]) -> None:
        """Keep what the browser says is typed in this form's boxes."""
        boxes = [self.name] if self.as_json else [self.box(entry) for entry in self.fields]
        self.texts = {box: typed.get(box, self.texts.get(box, "")) for box in boxes}

    def value(self) -> views.Json:
        """The typed value without its blank fields. What is wrong is left in `errors`."""
        self.errors = {}
        if self.as_json:
            whole = views.Field(self.name, "json")
            return self._read([(self.name, whole)]).get(self.name)
        return self._read([(self.box(entry), entry) for entry in self.fields])

    def required_value(self) -> views.Json:
        """The typed value as a graph's input, where nothing at all is most likely a slip."""
        value = self.value()
        chat = next((entry for entry in self.fields if entry.kind == "messages"), None)
        if self.as_json and value is None:
            self.errors.setdefault(self.name, 'Type the input first, such as {} or "some text".')
        elif chat and not (self.as_json or value or self.errors):
            self.errors[self.box(chat)] = "Type a message first."
        return value

    def _read(self, boxes: Sequence[tuple[str, views.Field]]) -> dict[str, views.Json]:
        values = {}
        for box, entry in boxes:
            text = self.texts.get(box, "")
            if blocks := self.attached.get(box):
                values[entry.name] = with_blocks(text, blocks)
            elif text.strip():
                try:
                    values[entry.name] = value_of(entry, text)
                except InputError as error:
                    self.errors[box] = str(error)
        return values

    def switch_view(self) -> None:
        """Go from fields to JSON or back, keeping the value."""
        value, was_json = self.value(), self.as_json
        if self.errors:
            return
        typed = self.texts
        self.fill(value, as_json=not was_json)
        if was_json and self.as_json:
            self.texts = typed
            self.errors[self.name] = "The fields cannot hold this exactly, so it stays as JSON."


class ConfigForm(Form):
    """The form for a run's config, whose `configurable` values are one level down.

    A field called `configurable.user_id` stands for `{"configurable": {"user_id": …}}`.
    """

    def fill(self, value: views.Json, *, as_json: bool = False) -> None:
        flat = value
        if isinstance(value, dict) and isinstance(inner := value.get(_SECTION), dict):
            flat = {name: item for name, item in value.items() if name != _SECTION}
            flat |= {f"{_SECTION}.{name}": item for name, item in inner.items()}
        super().fill(flat, as_json=as_json)
        if self.as_json:
            super().fill(value or None, as_json=True)

    def value(self) -> views.Json:
        flat = super().value()
        if self.as_json:
            return flat
        config: dict[str, views.Json] = {}
        for name, item in flat.items():
            section, dot, key = name.partition(".")
            config[section] = {**config.get(section, {}), key: item} if dot else item
        return config or None
