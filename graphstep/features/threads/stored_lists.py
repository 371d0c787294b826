"""A stored list, taken apart and put together again without building what it holds."""

from __future__ import annotations

from collections.abc import Iterable

import ormsgpack

from graphstep.common.encoded import Encoded

_OPTIONS = ormsgpack.OPT_NON_STR_KEYS


def items_of(value: Encoded) -> list[Encoded] | None:
    """None for anything but a list that can be read."""
    try:
        found = _unpacked(value) if value.type == "msgpack" else None
        return list(map(_packed, found)) if isinstance(found, list) else None
    except (ValueError, TypeError):
        return None


def list_of(items: Iterable[Encoded]) -> Encoded:
    return _packed(list(map(_unpacked, items)))


def _unpacked(value: Encoded) -> object:
    return ormsgpack.unpackb(value.data, ext_hook=ormsgpack.Ext, option=_OPTIONS)


def _packed(value: object) -> Encoded:
    return Encoded("msgpack", ormsgpack.packb(value, option=_OPTIONS))
