"""A value together with all its parts, in one string of bytes."""

from __future__ import annotations

from graphstep.common.encoded import Encoded
from graphstep.storage.values.from_stock import stock_node
from graphstep.storage.values.nodes import Frozen, all_parts, pack, unpack


def bundled(value: Frozen) -> Encoded:
    if not value.parts:
        return Encoded("node", value.node)
    return Encoded("bundle", pack([value.node, list(all_parts(value.parts).items())]))


def unbundled(value: Encoded) -> Frozen:
    """It also takes what LangGraph's serializer wrote. Raises `ValueError` for a pickle."""
    if value.type != "bundle":
        return Frozen(stock_node(value))
    node, listed = unpack(value.data)
    parts = dict(listed)
    return Frozen(node, source=lambda _: parts)
