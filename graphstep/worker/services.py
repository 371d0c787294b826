"""Declaring the calls that cross from the app to a worker.

A call is declared once, as a method with no body: of `Workspace`, or of a service's own
`Protocol`, in a module that the app may import. `@call` says how it may be used.

    @served_by("graphstep.features.middleware.service:LayerService")
    class Layers(Protocol):
        @call(repeatable=True, who="guest")
        def agents(self, graph_id: str) -> tuple[AgentView, ...]: ...

    workspace.service(Layers).agents("guarded_agent")

The worker builds `LayerService(host)` at the first call, and again after a restart. Its
methods take the same parameter names, and are called from many threads. Arguments and results
are plain data, whose classes import no LangChain. While a service has a true `is_busy`, a
saved change does not restart the worker.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial, wraps
from typing import Any, Literal, TypeVar, cast

from graphstep.common.limits import check_limits

_Protocol = TypeVar("_Protocol", bound=type)
_Method = TypeVar("_Method", bound=Callable[..., Any])

_SUBJECTS = {"context": "The context", "config": "The config", "secrets": "The secret"}

_HOMES: dict[object, str] = {}


@dataclass(frozen=True)
class Rules:
    """How a call may be used. The defaults are the safe ones, and hold where `@call` is absent."""

    repeatable: bool = False
    """Whether it is sent again if the worker crashes before it replies."""
    who: Literal["owner", "guest", "viewer"] = "owner"
    """Who may make it where several people share a worker. Guests may make a `guest` call on
    their own runs. A `viewer` call only reads, and they may also make it on a run that the owner
    shows them, or on its graph."""
    starts_work: bool = False
    """Whether it runs nodes, and so counts against what a guest may have at work."""
    imports: bool = False
    """Whether it may import the project, which silences a worker for a while."""
    if_frozen: Literal["fail", "last view", "queue"] = "fail"
    """What the caller gets while a node lets the worker answer nothing: an error, or the run's
    last view. With `queue` it gets that view too, and the call is carried out later."""

    def __call__(self, method: _Method) -> _Method:
        """Declare a method as a call with these rules. Calling it hands a `Call` to `send`."""

        @wraps(method)
        def send(sender: Any, /, *arguments: object, **named: object) -> Any:
            return sender.send(Call.to(send, *arguments, **named))

        vars(send)["rules"] = self
        return cast(_Method, send)


call = Rules
"""The decorator of a declared method."""


@dataclass(frozen=True)
class Call:
    """One call of a declared method, as it is sent to a worker."""

    name: str
    """The declaration's qualified name, such as `Travel.fork`."""
    arguments: Mapping[str, Any]
    """Every argument by its name, the defaults included."""
    rules: Rules = Rules()
    service: str = ""
    """The class that serves it, as `module:Class`. If empty, the worker's `Host` does."""

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    @classmethod
    def to(cls, declared: Callable[..., Any], /, *arguments: object, **named: object) -> Call:
        """The call of a declared method. Raises `InputError` if an argument is too large."""
        bound = _signature(declared).bind(None, *arguments, **named)
        bound.apply_defaults()
        _, *given = bound.arguments.items()
        for name, value in given:
            check_limits(value, _SUBJECTS.get(name, "The input"))
        rules = getattr(declared, "rules", Rules())
        return cls(declared.__qualname__, dict(given), rules, _HOMES.get(declared, ""))


_signature = cache(inspect.signature)


def served_by(home: str) -> Callable[[_Protocol], _Protocol]:
    """Name a protocol's implementation, as `module:Class`."""

    def register(protocol: _Protocol) -> _Protocol:
        methods = [each for name, each in vars(protocol).items() if not name.startswith("_")]
        _HOMES.update(dict.fromkeys([protocol, *methods], home))
        return protocol

    return register


class Proxy:
    """An object with the methods of a service's protocol, which hands each `Call` to `send`."""

    def __init__(self, protocol: object, send: Callable[[Call], Any]) -> None:
        if protocol not in _HOMES:
            raise TypeError(f"{protocol} is no service: decorate it with @served_by.")
        self._protocol = protocol
        self._send = send

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_") or not hasattr(self._protocol, method):
            raise AttributeError(method)
        return partial(self._call, getattr(self._protocol, method))

    def _call(self, declared: Callable[..., Any], /, *arguments: object, **named: object) -> Any:
        return self._send(Call.to(declared, *arguments, **named))
