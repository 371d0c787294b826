"""The parts of a reply's tokens that providers price differently."""

from __future__ import annotations

from collections.abc import Mapping, Sequence


def token_parts(replies: Sequence[object]) -> dict[str, int]:
    """`cached` and `cache_written` are parts of the input, and `reasoning` of the output.

    Parts that are 0 are left out.
    """
    usage = (getattr(replies[0], "usage_metadata", None) if replies else None) or {}
    read, written = usage.get("input_token_details"), usage.get("output_token_details")
    parts = {
        "cached": _sum(read, "cache_read"),
        # Anthropic's are also, or only, given by how long they last.
        "cache_written": _sum(read, "cache_creation") or _sum(read, "_input_tokens"),
        "reasoning": _sum(written, "reasoning"),
    }
    return {name: count for name, count in parts.items() if count}


def _sum(details: object, ending: str) -> int:
    """OpenAI's names begin with the service tier, as in `priority_cache_read`."""
    items = details.items() if isinstance(details, Mapping) else ()
    return sum(n for name, n in items if str(name).endswith(ending) and type(n) is int and n > 0)
