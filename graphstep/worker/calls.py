"""The methods of a `Workspace`, as calls of a worker's `Host`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from graphstep import views
from graphstep.common.limits import check_limits
from graphstep.models.providers.choice import ModelChoice
from graphstep.worker.api import Command, Freshness, Printed, Progress
from graphstep.worker.services import Proxy

_Service = TypeVar("_Service")


class Calls(ABC):
    """A subclass says how a call gets to the worker."""

    # Graphs

    def graph(self, graph_id: str) -> views.GraphView:
        return cast(views.GraphView, self._call("graph", graph_id))

    @abstractmethod
    def reload(self, *, force: bool = False) -> Freshness: ...

    def check_libraries(self) -> None:
        """Raise `UnsupportedError` if the project's Python or LangGraph cannot be stepped."""
        self._call("check_libraries")

    def source(self, graph_id: str, node: str) -> views.Source | None:
        return cast(views.Source | None, self._call("source", graph_id, node))

    # Driving a run

    def start(
        self,
        graph_id: str,
        input: views.Json,
        *,
        context: views.Json = None,
        config: views.Json = None,
        breakpoints: Sequence[views.Breakpoint] = (),
        model: ModelChoice | None = None,
    ) -> views.RunView:
        check_limits(input, "The input")
        check_limits(context, "The context")
        check_limits(config, "The config")
        given = (graph_id, input, context, config, tuple(breakpoints), model)
        return self._note(self._call("start", *given))

    def command(self, run_id: str, command: Command, *, wait: float = 0.2) -> views.RunView:
        check_limits(command.value, "The answer" if command.name == "answer" else "The input")
        return self._view("command", run_id, command, wait, wait=wait)

    def pause(self, run_id: str) -> views.RunView:
        return self._view("pause", run_id)

    def stop(self, run_id: str) -> views.RunView:
        return self._note(self._end("stop", run_id))

    def run(self, run_id: str, *, after: int | None = None, wait: float = 0.0) -> views.RunView:
        return self._view("run", run_id, after, wait, wait=wait)

    def set_breakpoints(self, run_id: str, points: Sequence[views.Breakpoint]) -> views.RunView:
        return self._view("set_breakpoints", run_id, tuple(points))

    def check_breakpoint(self, point: views.Breakpoint, graph_id: str | None = None) -> None:
        self._call("check_breakpoint", point, graph_id)

    def supply_secrets(self, run_id: str, secrets: Mapping[str, str]) -> views.RunView:
        check_limits(dict(secrets), "The secret")
        return self._view("supply_secrets", run_id, dict(secrets))

    # Looking into a run

    def progress(self, run_id: str) -> tuple[Progress, ...]:
        return cast(tuple[Progress, ...], self._call("progress", run_id))

    def output(self, run_id: str, steps: Sequence[int]) -> dict[int, tuple[Printed, ...]]:
        return cast(dict[int, tuple[Printed, ...]], self._call("output", run_id, tuple(steps)))

    def topology(self, run_id: str) -> views.Topology:
        return cast(views.Topology, self._inspect(run_id, "topology"))

    def timeline(self, run_id: str, since: int = 0) -> views.Timeline:
        return cast(views.Timeline, self._inspect(run_id, "timeline", since))

    def state(self, run_id: str, at: int | None = None, level: int | None = None) -> views.State:
        return cast(views.State, self._inspect(run_id, "state", at, level))

    def value(
        self, run_id: str, key: str, at: int | None = None, level: int | None = None, page: int = 0
    ) -> views.Page:
        return cast(views.Page, self._inspect(run_id, "value", key, at, level, page))

    def effects(self, run_id: str, at: int | None = None) -> tuple[views.StepEffect, ...]:
        return cast(tuple[views.StepEffect, ...], self._inspect(run_id, "effects", at))

    def conversation(
        self,
        run_id: str,
        at: int | None = None,
        level: int | None = None,
        key: str | None = None,
        page: int = 0,
    ) -> views.Conversation | None:
        found = self._inspect(run_id, "conversation", at, level, key, page)
        return cast(views.Conversation | None, found)

    def model_call(
        self, run_id: str, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> views.ModelCall | None:
        return cast(views.ModelCall | None, self._inspect(run_id, "model_call", at, number, step))

    # Stored runs

    def runs(self) -> tuple[views.RunCard, ...]:
        return cast(tuple[views.RunCard, ...], self._call("runs"))

    def rename(self, run_id: str, title: str) -> None:
        self._call("rename", run_id, title)

    def delete(self, run_id: str) -> None:
        self._end("delete", run_id)

    def service(self, protocol: Callable[..., _Service]) -> _Service:
        return cast(_Service, Proxy(protocol, self._serve))

    # Calls

    def _serve(self, *call: object) -> Any:
        result = self._call("serve", *call)
        return self._note(result) if isinstance(result, views.RunView) else result

    def _inspect(self, run_id: str, question: str, *arguments: object) -> Any:
        return self._call("inspect", run_id, question, arguments)

    def _view(self, method: str, run_id: str, *arguments: object, wait: float = 0) -> views.RunView:
        return self._note(self._call(method, run_id, *arguments, wait=wait))

    def _note(self, view: views.RunView) -> views.RunView:
        return view

    def _end(self, method: str, run_id: str) -> Any:
        return self._call(method, run_id)

    @abstractmethod
    def _call(self, method: str, *arguments: object, wait: float = 0) -> Any: ...
