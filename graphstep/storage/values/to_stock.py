"""Stored values in LangGraph's serialization, and objects as plain data."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import ormsgpack

from graphstep.compat import wire_format as wire
from graphstep.compat.serde import can_pack, pack
from graphstep.storage.values.classes import stock_name
from graphstep.storage.values.kinds import pairs
from graphstep.storage.values.losses import Loss, Why
from graphstep.storage.values.thawing import Thawer

_MAPPINGS = ("dict", "OrderedDict", "Counter", "defaultdict")
_ALWAYS_PACKED = ("tuple", "set", "frozenset", "deque", "Send", "delta")
_DEPTH_LIMIT = 30
_MOST_REPEATS = 1000


class StockThawer(Thawer):
    """Gives what `pack` turns into the bytes that LangGraph would have stored.

    What LangGraph cannot store becomes plain data, and what was withheld stays so.
    """

    def standard(self, name: str, *made_of: Any) -> Any:
        if name in _MAPPINGS:
            return {_as_key(key): item for key, item in pairs(made_of[-1])}
        value = super().standard(name, *made_of)
        return value if name in _ALWAYS_PACKED else _packable(value)

    def object(self, label: str, signature: bytes, form: str, fields: Any, *more: Any) -> Any:
        name = stock_name(label)
        match form:
            case "model":
                content = [*name, fields | (more[1] or {}), "model_validate_json"]
                return ormsgpack.Ext(wire.EXT_PYDANTIC_V2, pack(content))
            case "enum":
                content = [*name, fields["value"]]
                return ormsgpack.Ext(wire.EXT_CONSTRUCTOR_SINGLE_ARG, pack(content))
            case "dataclass" | "namedtuple":
                return ormsgpack.Ext(wire.EXT_CONSTRUCTOR_KW_ARGS, pack([*name, fields]))
        return fields

    def pickle(self, name: str, signature: bytes, data: bytes) -> Any:
        value = super().pickle(name, signature, data)
        # These are pickled only where they are no tree, and packing them might never end.
        return plain_form(value) if type(value) in (list, dict, tuple) else _packable(value)

    def kept(self, name: str, why: Why, token: str) -> Any:
        return Loss(name, why).stand_in()

    def linked(self, value: Any, links: Any) -> Any:
        return value

    def stock(self, code: int, data: bytes) -> Any:
        return ormsgpack.Ext(code, data)


def plain_form(value: object) -> Any:
    """What an object holds, as JSON data: a table's columns, a collection's members, or a name."""
    return _plain(value, (), {})


def _plain(value: Any, around: tuple[int, ...], met: dict[int, list[object]]) -> Any:
    if value is None or type(value) in (str, bool, float, bytes):
        return value
    times = met.setdefault(id(value), [])
    if isinstance(value, list | dict | tuple) and value:
        times.append(value)
    if id(value) in around or len(around) > _DEPTH_LIMIT or len(times) > _MOST_REPEATS:
        return Loss(type(value).__name__, "plain").stand_in()
    around = (*around, id(value))
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "to_json"):
        try:
            return json.loads(value.to_json(orient="split", date_format="iso", default_handler=str))
        except (ValueError, OverflowError):
            return str(value)
    if library == "numpy" and hasattr(value, "tolist") and type(value.tolist()) is not type(value):
        return _plain(value.tolist(), around, met)
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else hex(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, around, met) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, around, met) for item in value]
    if isinstance(value, BaseException):
        return repr(value)
    spelt = {name for base in type(value).__mro__[:-1] for name in vars(base)}
    if "__str__" not in spelt and (fields := getattr(value, "__dict__", None)):
        return _plain(fields, around, met)
    if not spelt & {"__str__", "__repr__"}:
        return Loss(type(value).__name__, "plain").stand_in()
    return str(value)


def _packable(value: object) -> object:
    return value if can_pack(value) else plain_form(value)


def _as_key(key: Any) -> Any:
    if type(key) is str or can_pack({key: None}):
        return key
    if isinstance(key, ormsgpack.Ext):  # An enum's member goes by its value.
        key = ormsgpack.unpackb(pack(key), ext_hook=lambda _, data: ormsgpack.unpackb(data)[2])
    return key if type(key) in (str, int) else str(key)
