"""How a replay went another way than its recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from graphstep.compat.watching import Halted

Kind = Literal["request", "tool call", "route", "output"]


@dataclass(frozen=True)
class Difference:
    step: int
    """The number of the recorded step at which it shows, from 1."""
    node: str
    kind: Kind
    diff: str

    def __str__(self) -> str:
        return f"The {self.kind} differs at step {self.step}, in `{self.node}`.\n{self.diff}"


class Differs(Halted):
    """Unwinds a replay at a difference, past every `except Exception` of the graph."""
