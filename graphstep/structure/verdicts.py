"""The answer to a question about paths. Plain data, which the app may import."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Proof:
    """Whether every path to `to` passes through `through`."""

    through: str
    to: str
    holds: bool | None
    """None if that depends on a route which cannot be known."""
    message: str
    """Names stand in backticks."""
    bypass: tuple[str, ...] | None = None
    """Where it does not hold: a shortest way round, from the start to `to`."""
    edges: tuple[tuple[str, str], ...] = ()
    """The diagram's edges along the bypass."""
    doubtful: str = ""
    """Where it is unknown: the node that cannot be read."""
