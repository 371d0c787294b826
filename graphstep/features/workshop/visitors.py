"""Who is asking."""

from __future__ import annotations

from dataclasses import dataclass

HEADER = "x-graphstep-visitor"
"""The door gives it to each request that it lets in, in place of any that came with it."""


@dataclass(frozen=True)
class Visitor:
    """One browser that has given the join code, or the teacher in any number of browsers."""

    id: str

    @property
    def is_teacher(self) -> bool:
        return self == TEACHER


TEACHER = Visitor("teacher")
"""Outside a workshop too, the one user is the teacher."""
