"""How a task of a stored thread has ended, if it has."""

from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["waiting", "done", "interrupted", "failed", "handled"]
