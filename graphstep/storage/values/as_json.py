"""A stored value as JSON data, read without its classes, and so without importing LangChain."""

from __future__ import annotations

import math
from typing import Any

from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import Frozen
from graphstep.storage.values.reading import Reader

_MESSAGES = "langchain_core.messages."
_LISTS = ("tuple", "deque")
_DICTS = ("dict", "OrderedDict", "Counter", "defaultdict")
_SPELT = ("date", "Decimal", "UUID", "TextAccessor", "PosixPath", "PurePosixPath")


class NeedsClass(Exception):
    """Only the value's own class can say what it is as JSON."""


def as_json(value: Frozen, *, exact: bool) -> Any:
    """What `to_plain` makes of the value.

    Where that takes its class, this raises `NeedsClass` if `exact`, and else names the class.
    """
    return _tidied(_JsonReader(value, exact).read(value.node))


class _JsonReader(Reader):
    def __init__(self, value: Frozen, exact: bool) -> None:
        super().__init__(value.reader())
        self._exact = exact

    def extension(self, code: int, data: bytes) -> Any:
        if nodes.PART <= code <= nodes.PACKED or code == nodes.STOCK:
            return super().extension(code, data)
        parts = self.unpack(data)
        match code, parts:
            case nodes.SHARED, [value, _]:
                return value
            case nodes.PLAIN, [_, value]:
                return value
            case nodes.OBJECT, [label, _, form, fields, *more]:
                return self._object(label, form, fields, more)
            case nodes.KIND, [name, *made_of]:
                return self._standard(name, made_of)
            case _, [str(module), str(name), dict(fields), *_] if code <= nodes.LAST_STOCK_CODE:
                return self._object(f"{module}:{name}", "stock", fields, [])
            case _, [str(name), *_]:
                return self._unknown(name)
        return self._unknown("object")

    def _object(self, label: str, form: str, fields: dict[str, Any], more: list[Any]) -> Any:
        fields = fields | ((more[1] or {}) if form == "model" else {})
        if label.startswith(_MESSAGES):
            always = {"type": fields["type"], "content": fields["content"], "id": fields.get("id")}
            return always | {"tool_calls": []} | {key: item for key, item in fields.items() if item}
        if form == "enum":
            return fields["value"]
        if form == "namedtuple":
            return list(fields.values())
        # Any other may be a message of the user's own, or have attributes that do not show.
        is_message = {"type", "content"} <= fields.keys()
        if self._exact and (form not in ("model", "dataclass") or is_message):
            raise NeedsClass
        return fields

    def _standard(self, name: str, made_of: list[Any]) -> Any:
        if name in _LISTS or name in _SPELT:
            return made_of[0]
        if name in _DICTS and all(isinstance(key, str) for key in made_of[-1][::2]):
            return dict(zip(made_of[-1][::2], made_of[-1][1::2], strict=True))
        if name == "int":
            return int(made_of[0], 16)
        if name == "quoting" and not self._exact:
            return "".join(made_of)
        return self._unknown(name)

    def _unknown(self, name: str) -> str:
        if self._exact:
            raise NeedsClass
        return f"<{name}>"


def _tidied(value: Any) -> Any:
    """MessagePack has bytes and infinities, which JSON lacks."""
    if isinstance(value, dict):
        return {str(key): _tidied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else _tidied(item) for item in value]
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
