"""JSON as a tree that folds."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

_SHORT = 80
_LONGEST = 200_000
_DEEPEST = 24
_OPEN_ENTRIES = 6
_PREVIEW = 120


@dataclass(frozen=True)
class Branch:
    """An object or an array. An entry's value is a `Branch`, a `Literal` or a string."""

    entries: tuple[tuple[str, Any], ...]
    is_array: bool

    @property
    def is_small(self) -> bool:
        return len(self.entries) <= _OPEN_ENTRIES

    @property
    def preview(self) -> str:
        """Its first plain values, which tell it from its neighbours while it is folded."""
        first = (value for _, value in self.entries[:_OPEN_ENTRIES])
        return ", ".join(v[:_PREVIEW] for v in first if isinstance(v, str))[:_PREVIEW]

    @property
    def json(self) -> str:
        items = (
            _spelled(value) if self.is_array else f"{_spelled(key)}: {_spelled(value)}"
            for key, value in self.entries
        )
        return ("[{}]" if self.is_array else "{{{}}}").format(", ".join(items))


class Literal(str):
    """A number, `true`, `false` or `null`, as it was written: `1.10` does not become `1.1`."""

    is_literal = True


def json_tree(text: str) -> Branch | None:
    """None unless the text is an object or an array, too long for a glance and fit to draw."""
    if not _SHORT < len(text) <= _LONGEST or text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        numbers: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float"), Literal)
        tree = _grown(json.loads(text, object_pairs_hook=tuple, **numbers), 0)
    except (ValueError, RecursionError):
        return None
    return tree if isinstance(tree, Branch) else None


def _grown(value: Any, depth: int) -> Branch | str:
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, list | tuple):
        is_array = isinstance(value, list)
        pairs = enumerate(value) if is_array else value
        return Branch(tuple((str(key), _grown(item, depth + 1)) for key, item in pairs), is_array)
    return value if isinstance(value, str) else Literal(json.dumps(value))


def _spelled(value: Branch | str) -> str:
    if isinstance(value, Branch):
        return value.json
    return value if isinstance(value, Literal) else json.dumps(value, ensure_ascii=False)
