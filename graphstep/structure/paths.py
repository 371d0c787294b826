"""Where edges lead, and the answer to a question about paths. The app may import this."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Proof:
    """Whether every path to `to` passes through `through`."""

    through: str
    to: str
    holds: bool | None
    """Whether the claim holds. None if that depends on a route which cannot be known."""
    message: str
    """Names stand in backticks."""
    bypass: tuple[str, ...] | None = None
    """If the claim fails, a shortest way round, from the start to `to`."""
    edges: tuple[tuple[str, str], ...] = ()
    """The diagram's edges along the bypass."""
    doubtful: str = ""
    """If the answer is unknown, the node that cannot be read."""
    dead_ends: tuple[str, ...] = ()
    """The nodes of the bypass that route nowhere, so that their graph ends by no edge."""


def spread(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    """The starting nodes, and all that follow from them at any distance."""
    queue = list(starts)
    found = set(queue)
    for name in queue:
        new = set(following(name)) - found
        found |= new
        queue += new
    return found
