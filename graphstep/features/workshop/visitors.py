"""Who is asking."""

from __future__ import annotations

import re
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

    @property
    def prefix(self) -> str:
        """What the names of all that this visitor stores begin with."""
        return f"visitor{self.id}x:"


def is_visitors(project: str) -> bool:
    """Whether a project's key, as the database has it, is under some visitor's prefix."""
    return bool(re.match(r"visitor[^:/]*x:", project))


TEACHER = Visitor("teacher")
"""Outside a workshop too, the one user is the teacher."""
