"""Parts of sentences that messages all over the project share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from difflib import get_close_matches

_NAME_LENGTH = 200


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def money(amount: float) -> str:
    """Three digits of a small sum, and the usual two decimals of a large one."""
    decimals = min(max(2, 2 - math.floor(math.log10(amount))), 8) if 0 < amount < 1 else 2
    return f"{amount:,.{decimals}f}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Each name once, in backticks, joined by commas and "and"."""
    quoted = [f"`{name[:_NAME_LENGTH]}`" for name in dict.fromkeys(names)]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def short_name(layer: str) -> str:
    """`PII[email]` for `PIIMiddleware[email]`."""
    head, bracket, rest = layer.partition("[")
    return (head.removesuffix("Middleware") or head) + bracket + rest


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """Up to three known names that a mistyped one may stand for."""
    names = {other.lower(): other for other in known}
    near = get_close_matches(name.lower(), names, n=3)
    near += [other for other in names if name.lower() in other and other not in near]
    return [names[other] for other in near[:3]]


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a mistyped one."""
    every = list(dict.fromkeys(known))
    if near := nearest(name, every):
        return f"Did you mean {' or '.join(near)}?"
    return f"Choose from: {', '.join(every[:20])}{', …' if len(every) > 20 else '.'}"


def size(amount: int) -> str:
    """A number of bytes."""
    if 0 < amount < 1000:
        return counted(amount, "byte")
    return f"{amount / 1e3:,.0f} kB" if amount < 1e6 else f"{amount / 1e6:,.1f} MB"
