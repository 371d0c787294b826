"""Marks that a page or a tab puts on the diagram."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Mark:
    on: str | tuple[str, str]
    """A node's full name, or an edge as source and target."""
    style: str = "good"
    """Becomes `data-mark`. `good`, `bad`, `ask` and `wait` have colours; CSS may add others."""
    badge: str = ""
    """A word or a number, so that colour is not the only signal."""
