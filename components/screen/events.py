"""Events from the browser, and the handlers that carry them out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from graphstep.errors import GraphstepError


@dataclass(frozen=True)
class Event:
    """One thing that the user did."""

    action: str
    value: Any = None
    typed: Mapping[str, str] = field(default_factory=dict)
    """The boxes of the form that it came from."""
    last: bool = True
    """False if more events came with it, so that nothing need be waited for."""

    @property
    def text_or_value(self) -> Any:
        """What was typed in its form's box called `text`, or else its value."""
        return self.typed.get("text", self.value)


class ShowsErrors(Protocol):
    errors: dict[str, GraphstepError]


S = TypeVar("S", bound=ShowsErrors)
Handler = Callable[[S, Event], None]


class Handlers(Generic[S]):
    """The actions of one screen, each with its handler and the place that shows its error."""

    def __init__(self, usual_place: str = "main") -> None:
        self._usual_place = usual_place
        self._handlers: dict[str, Handler[S]] = {}
        self.places: dict[str, str] = {}

    def on(self, *actions: str, place: str = "") -> Callable[[Handler[S]], Handler[S]]:
        """Register the handler of some actions. Its error will be `screen.errors[place]`."""

        def register(handler: Handler[S]) -> Handler[S]:
            for action in actions:
                if action in self._handlers:
                    raise ValueError(f"The action {action!r} already has a handler.")
                self._handlers[action] = handler
                self.places[action] = place or self._usual_place
            return handler

        return register

    def dispatch(self, screen: S, event: Event) -> bool:
        """Call the event's handler. False means that it raised an error, which the screen has."""
        try:
            self._handlers[event.action](screen, event)
        except GraphstepError as error:
            screen.errors[self.places[event.action]] = error
            return False
        return True
