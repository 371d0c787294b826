"""A conversation while it is being edited. One message at a time is open for typing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from components.markup import pretty
from components.workbench.forms import arguments_of, same_text
from graphstep import views
from graphstep.common.limits import parse_json
from graphstep.errors import InputError

PAGE_MESSAGES = 20
_SHOWN_LETTERS = 600


@dataclass
class Row:
    """`number` stays the same when others are inserted, so a late click cannot hit another."""

    number: int
    message: dict[str, Any]
    original: dict[str, Any] | None = None
    deleted: bool = False
    error: str = ""

    @property
    def state(self) -> str:
        if self.deleted or self.original is None:
            return "deleted" if self.deleted else "new"
        return "" if pretty(self.message) == pretty(self.original) else "changed"

    @property
    def has_blocks(self) -> bool:
        """Whether its content is a list, such as of text and images, and so is typed as JSON."""
        return not isinstance(self.message["content"], str)

    @property
    def text(self) -> str:
        content = self.message["content"]
        return pretty(content) if self.has_blocks else str(content)

    @property
    def calls(self) -> list[dict[str, Any]]:
        return list(self.message.get("tool_calls") or ())

    @property
    def view(self) -> views.Message:
        text = self.text
        return views.Message(
            self.message["type"],
            text[:_SHOWN_LETTERS],
            name=str(self.message.get("name") or ""),
            tool_calls=tuple(views.ToolCall("", call["name"], call["args"]) for call in self.calls),
            is_error=self.message.get("status") == "error",
            omitted=max(0, len(text) - _SHOWN_LETTERS),
        )


@dataclass
class MessageList:
    box: str
    rows: list[Row]
    opened: Row | None = None
    texts: dict[str, str] = field(default_factory=dict)
    """What is in the open message's boxes, by the last part of their names."""
    page: int = 0
    revision: int = 0

    def __post_init__(self) -> None:
        self._numbers: Iterator[int] = itertools.count(len(self.rows))
        self.page = self.pages - 1

    @classmethod
    def of(cls, box: str, messages: list[dict[str, Any]]) -> MessageList:
        return cls(box, [Row(number, each, each) for number, each in enumerate(messages)])

    @staticmethod
    def holds(value: views.Json) -> bool:
        return isinstance(value, list) and all(map(_is_message, value))

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.rows) // PAGE_MESSAGES))

    @property
    def shown(self) -> list[tuple[int, Row]]:
        start = self.page * PAGE_MESSAGES
        return list(enumerate(self.rows[start : start + PAGE_MESSAGES], start))

    def calls_before(self, row: Row) -> dict[str, str]:
        """The tool calls that a result in this place could answer, by id, the nearest first."""
        earlier = reversed(self.rows[: self.rows.index(row)])
        calls = (call for each in earlier if not each.deleted for call in each.calls)
        named = ((call["id"], call["name"]) for call in calls if call.get("id"))
        return dict(itertools.islice(named, PAGE_MESSAGES))

    def take(self, typed: Mapping[str, str]) -> None:
        self.texts = {
            part: typed.get(self.name_of(part), text) for part, text in self.texts.items()
        }

    def name_of(self, part: str) -> str:
        """A box's name. It has the revision, so a late event cannot type into another message."""
        return f"{self.box}.{self.revision}.{part}"

    def value(self) -> list[dict[str, Any]]:
        self._keep_typed()
        return [row.message for row in self.rows if not row.deleted]

    def act(self, verb: str, number: int) -> None:
        """Carry out a button. `number` is of a row, or else of a page or a tool call."""
        if verb == "page":
            self._open(None)
            self.page = min(max(number, 0), self.pages - 1)
        elif verb in ("add_call", "drop_call", "retype") and self.opened:
            self._change_open(self.opened, verb, number)
        elif verb == "insert":
            self._open(None)
            numbers = [row.number for row in self.rows]
            place = numbers.index(number) if number in numbers else len(numbers)
            self.rows.insert(place, Row(next(self._numbers), {"type": "human", "content": ""}))
            self._open(self.rows[place])
        elif row := next((each for each in self.rows if each.number == number), None):
            self._change_row(row, verb)

    def refuse(self, index: int | None, error: str) -> None:
        """Turn to the message at that index of `value()`, or else to the open one."""
        kept = [row for row in self.rows if not row.deleted]
        if row := self.opened if index is None else kept[index]:
            row.error, self.page = error, self.rows.index(row) // PAGE_MESSAGES

    def _change_row(self, row: Row, verb: str) -> None:
        if row is self.opened and verb in ("delete", "restore"):
            self.opened = None  # whatever is typed in it is given up
        self._open(row if verb == "open" else None)
        if verb == "delete" and row.original is None:
            self.rows.remove(row)
            self.page = min(self.page, self.pages - 1)
        elif verb == "delete":
            row.deleted = True
        elif verb == "restore":
            row.message, row.deleted = row.original or row.message, False

    def _change_open(self, row: Row, verb: str, number: int) -> None:
        if verb == "drop_call" and f"args{number}" in self.texts:
            self.texts[f"args{number}"] = "{}"  # a mistake in it must not keep it there
        self._keep_typed()
        calls = [
            call for index, call in enumerate(row.calls) if (verb, index) != ("drop_call", number)
        ]
        if verb == "add_call":
            calls.append({"name": "", "args": {}})
        if verb != "retype":
            row.message = row.message | {"tool_calls": calls}
        self._fill(row)

    def _open(self, row: Row | None) -> None:
        self._keep_typed()
        self.opened, self.texts = row, {}
        if row:
            self.page = self.rows.index(row) // PAGE_MESSAGES
            self._fill(row)

    def _fill(self, row: Row) -> None:
        self.revision += 1
        self.texts = {"type": row.message["type"], "content": row.text}
        if row.message["type"] == "tool":
            nearest = next(iter(self.calls_before(row)), "")
            self.texts["answers"] = str(row.message.get("tool_call_id", nearest))
        for index, call in enumerate(row.calls):
            self.texts |= {f"name{index}": call["name"], f"args{index}": pretty(call["args"])}

    def _keep_typed(self) -> None:
        """Put the boxes into the open message. What was not typed in stays exactly as it was."""
        if (row := self.opened) is None:
            return
        texts, message = self.texts, dict(row.message)
        if not same_text(row.text, content := texts["content"]):
            message["content"] = parse_json(content, "The content") if row.has_blocks else content
            if not isinstance(message["content"], str | list):
                raise InputError("The content must be a list of blocks, or a text in quotes.")
        if row.calls:
            message["tool_calls"] = [
                call | {"name": texts[f"name{n}"].strip(), "args": arguments_of(texts[f"args{n}"])}
                for n, call in enumerate(row.calls)
            ]
        if "answers" in texts:
            message["tool_call_id"] = texts["answers"]
        if texts["type"] != message["type"]:
            message = {"type": texts["type"], "content": message["content"]}
        row.message = message


def _is_message(item: views.Json) -> bool:
    match item:
        case {"type": str(), "content": str() | list()}:
            calls = item.get("tool_calls") or []
            return isinstance(calls, list) and all(
                isinstance(call, dict) and isinstance(call.get("name"), str) and "args" in call
                for call in calls
            )
    return False
