"""Writing values as LangGraph's own serializer does."""

from __future__ import annotations

from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send


def pack(value: object) -> bytes:
    """What LangGraph's serializer makes of a value. Raises `TypeError` where it refuses one."""
    return ormsgpack.packb(value, default=_pack_object, option=jsonplus._option)


def can_pack(value: object) -> bool:
    try:
        pack(value)
    except (TypeError, ValueError):
        return False
    return True


def _pack_object(value: Any) -> object:
    # LangGraph knows a `Send` by a protocol, which takes longer to check than a step to store.
    if type(value) is Send and getattr(value, "timeout", None) is None:
        content = pack((Send.__module__, Send.__name__, (value.node, value.arg)))
        return ormsgpack.Ext(jsonplus.EXT_CONSTRUCTOR_POS_ARGS, content)
    return jsonplus._msgpack_default(value)


class _Blob(NamedTuple):
    value: object


class StockSerializer(JsonPlusSerializer):
    """For writing only."""

    def as_blob(self, value: object) -> object:
        """A plain value that `PostgresSaver` is not to put into its JSON."""
        return _Blob(value)

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if obj is None or isinstance(obj, bytes | bytearray):
            return super().dumps_typed(obj)
        return "msgpack", pack(obj.value if type(obj) is _Blob else obj)
