"""Services: calls that a feature adds to the worker, in files of its own.

A `Protocol` in a module that the app may import names its implementation:

    @served_by("graphstep.features.middleware.service:LayerService")
    class Layers(Protocol):
        def agents(self, graph_id: str) -> tuple[AgentView, ...]: ...

    workspace.service(Layers).agents("guarded_agent")

The worker builds `LayerService(host)` at the first call, and again after a restart. Its
methods are called from many threads. Arguments and results are plain data, whose classes
import no LangChain. A call is never sent twice, so a crash raises `WorkerError`. While the
service has a true `is_busy`, a saved change does not restart the worker.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from graphstep.common.limits import check_limits

_Protocol = TypeVar("_Protocol", bound=type)

_HOMES: dict[object, str] = {}


def served_by(home: str) -> Callable[[_Protocol], _Protocol]:
    """Name a protocol's implementation, as `module:Class`."""

    def register(protocol: _Protocol) -> _Protocol:
        _HOMES[protocol] = home
        return protocol

    return register


class Proxy:
    """Has the methods of a protocol, and hands each call to `send`."""

    def __init__(self, protocol: object, send: Callable[..., Any]) -> None:
        if protocol not in _HOMES:
            raise TypeError(f"{protocol} is no service: decorate it with @served_by.")
        self._protocol = protocol
        self._send = send

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_") or not hasattr(self._protocol, method):
            raise AttributeError(method)

        def call(*arguments: object, **named: object) -> Any:
            for value in (*arguments, *named.values()):
                check_limits(value, "The input")
            return self._send(_HOMES[self._protocol], method, arguments, named)

        return call
