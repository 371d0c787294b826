"""What every screen remembers for one browser tab."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field

from graphstep.errors import GraphstepError

Destination = tuple[str, dict[str, str]]
"""A page's file, and the query to open it with."""


@dataclass(kw_only=True)
class Screen(ABC):
    errors: dict[str, GraphstepError] = field(default_factory=dict)
    """What was refused, by the place on the screen that shows it."""
    download: dict[str, str] | None = None
    """A file for the browser to save, as `files.js` wants it."""
    leaves_for: Destination | None = None
    """Set this to go to another page."""

    @property
    @abstractmethod
    def address(self) -> dict[str, str]:
        """The query of a link to what the screen shows."""

    @abstractmethod
    def follow(self, query: Mapping[str, str]) -> None:
        """Show what the query of an address names."""

    @property
    def error(self) -> GraphstepError | None:
        """The error in the screen's main place."""
        return self.errors.get("main")

    def refuse(self, error: GraphstepError) -> None:
        """Show an error that no action caused, such as that of a bad address."""
        self.errors["main"] = error

    def save_file(self, name: str, content: bytes) -> None:
        """Have the browser save a file."""
        text = b64encode(content).decode()
        self.download = {"id": secrets.token_hex(8), "name": name, "base64": text}
