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
    original = {name: record[2] for name, record in parts.items()}
    ends: dict[bytes, list[bytes]] = {}

    def chunks(code: int, data: bytes) -> list[bytes]:
        """The names of the chunks that an extension stands for, if it is just bytes."""
        if code == nodes.BYTES:
            return [data]
        if code == nodes.PART:
            if data not in ends:
                found = unpack(original[data], chunks)
                ends[data] = found if type(found) is _Chunks else []
            return ends[data]
        if code <= nodes.LAST_STOCK_CODE:
            return []
        content = unpack(data, chunks)
        if code == nodes.PACKED:
            unpack(b"".join(original[name] for name in content), chunks)
        if code != nodes.JOIN:
            return []
        names = _Chunks(name for piece in content for name in piece)
        whole = b"".join(original[name] for name in names)
        if (masked := mask(whole)) != whole:
            start = 0
            for name in names:
                old, end = original[name], start + len(original[name])
                if (new := masked[start:end]) not in (old, parts[name][2]):
                    # Another version of the text, with other neighbours, may have masked it too.
                    each = zip(old, parts[name][2], new, strict=True)
                    parts[name][2] = bytes(now if to == was else to for was, now, to in each)
                start = end
        return names

    for record in records:
        if record[0] in _WITH_NODES and record[-1] is not None:
            unpack(record[-1], chunks)


class _Chunks(list[bytes]):
    """Tells the chunks of a join from the items of a list."""
