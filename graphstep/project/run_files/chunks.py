"""Masking texts that a run file holds in chunks, where a secret may lie across a cut."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import unpack

_WITH_NODES = ("graphstep_events", "graphstep_writes", "graphstep_checkpoints")


def mask_chunks(records: list[list[Any]], mask: Callable[[bytes], bytes]) -> None:
    """Change the parts among the records in place. `mask` must keep the length of its bytes.

    An importer names each part anew, so their names may stay.
    """
    parts = {record[1]: record for record in records if record[0] == "graphstep_parts"}
    ends: dict[bytes, list[bytes]] = {}

    def chunks(code: int, data: bytes) -> list[bytes]:
        """The names of the chunks that an extension stands for, if it is just bytes."""
        if code == nodes.BYTES:
            return [data]
        if code == nodes.PART:
            if data not in ends:
                found = unpack(parts[data][2], chunks)
                ends[data] = found if type(found) is _Chunks else []
            return ends[data]
        if code <= nodes.LAST_STOCK_CODE:
            return []
        content = unpack(data, chunks)
        if code == nodes.PACKED:
            unpack(b"".join(parts[name][2] for name in content), chunks)
        if code != nodes.JOIN:
            return []
        names = _Chunks(name for piece in content for name in piece)
        whole = b"".join(parts[name][2] for name in names)
        if (masked := mask(whole)) != whole:
            start = 0
            for name in names:
                end = start + len(parts[name][2])
                parts[name][2], start = masked[start:end], end
        return names

    for record in records:
        if record[0] in _WITH_NODES and record[-1] is not None:
            unpack(record[-1], chunks)


class _Chunks(list[bytes]):
    """Tells the chunks of a join from the items of a list."""
