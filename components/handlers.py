"""Which function carries out each action of a screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

_Handler = TypeVar("_Handler")


class Handlers(dict[str, tuple[_Handler, str]]):
    """By action: its handler, and the place on the screen where its refusal is shown."""

    def __init__(self, usual_place: str = "") -> None:
        self._usual_place = usual_place

    def on(self, *actions: str, place: str = "") -> Callable[[_Handler], _Handler]:
        def register(handler: _Handler) -> _Handler:
            for action in actions:
                if action in self:
                    raise ValueError(f"The action {action!r} already has a handler.")
                self[action] = handler, place or self._usual_place
            return handler

        return register
