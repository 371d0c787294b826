"""Where edges lead, at any distance. It imports nothing, so the app may use it too."""

from __future__ import annotations

from collections.abc import Callable, Iterable


def spread(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    """These nodes, and all that follow from them."""
    queue = list(starts)
    found = set(queue)
    for name in queue:
        new = set(following(name)) - found
        found |= new
        queue += new
    return found
