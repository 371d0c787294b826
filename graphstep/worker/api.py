"""What a screen may ask of a project's worker. Only `views` go in and come out.

Every call returns promptly, whatever a node is doing, and raises only `GraphstepError`s.
`at` is the index of a snapshot, or None for the present.
"""

# A declared call has no body.
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

from graphstep import views
from graphstep.analysis.views import Printed
from graphstep.common.limits import check_limits
from graphstep.models.providers.choice import ModelChoice
from graphstep.worker.services import Call, Proxy, call

_Service = TypeVar("_Service")


@dataclass(frozen=True)
class Command:
    """Something for a run to do. Commands queue, and each is carried out exactly once."""

    name: Literal[
        "step",
        "into",
        "line",
        "over",
        "out",
        "continue",
        "run_to",
        "to_model",
        "replay_inside",
        "play",
        "answer",
        "reply",
        "give_result",
        "retry",
        "follow_up",
    ]
    target: str | None = None
    """For `step`, `into` and `over`, a waiting task's id or name; for `run_to`, a node."""
    value: views.Json = None
    """Seconds a step for `play`; `{interrupt id: answer}` for `answer`; whether to ask
    again for `retry`; the input for `follow_up`; `{"content", "tool_calls"}` for `reply`."""

    def __post_init__(self) -> None:
        check_limits(self.value, "The answer" if self.name == "answer" else "The input")


@dataclass(frozen=True)
class Freshness:
    """How the code that runs stands to the project's files."""

    revision: int
    """A number that rises at each reload."""
    problem: str = ""
    """Why a saved change was not taken up. The code from before it still runs."""
    waiting: bool = False
    """A saved change will be taken up once no run is moving."""


@dataclass(frozen=True)
class Progress:
    """The last words of a task that is still running."""

    node: str
    reply: str
    """What its model has streamed."""
    printed: tuple[Printed, ...]
    thinking: str = ""
    """What its model has thought, until the reply begins."""
    wait: str = ""
    """A sentence about a wait before the model is asked again."""


class Inspection:
    """The calls that the `Inspector` of a run answers."""

    @call(repeatable=True, who="viewer")
    def topology(self, run_id: str) -> views.Topology:
        """The graph's topology, with the routes and subgraphs that this run has shown."""

    @call(repeatable=True, who="viewer")
    def timeline(self, run_id: str, since: int = 0) -> views.Timeline:
        """The run's snapshots from index `since`. Those already fetched never change."""

    @call(repeatable=True, who="viewer")
    def state(
        self, run_id: str, at: int | None = None, level: int | None = None, frame: str | None = None
    ) -> views.State:
        """The state of one graph of the stack; by default the innermost.

        With a `frame`, the stack is that invocation's, and not the one that the snapshot is in.
        """

    @call(repeatable=True, who="viewer")
    def value(
        self,
        run_id: str,
        key: str,
        at: int | None = None,
        level: int | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.Page:
        """One key's whole value, as pages of text or indented JSON."""

    @call(repeatable=True, who="viewer")
    def effects(self, run_id: str, at: int | None = None) -> tuple[views.StepEffect, ...]:
        """What the steps that led to a snapshot wrote and changed."""

    @call(repeatable=True, who="viewer")
    def conversation(
        self,
        run_id: str,
        at: int | None = None,
        level: int | None = None,
        key: str | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.Conversation | None:
        """The messages in the state, or None if it has none."""

    @call(repeatable=True, who="viewer")
    def model_call(
        self, run_id: str, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> views.ModelCall | None:
        """The model call of that number; or else that of the step, or of the snapshot's."""


class Supervision:
    """The calls by which the app looks after a worker. Screens do not make them."""

    def ended(self, run_id: str) -> bool:
        """Whether the nodes of a run that was just stopped or deleted end in good time."""

    def is_busy(self) -> bool:
        """Whether a run is moving, or a service has work in hand."""

    def secrets(self) -> views.Json:
        """What the worker knows of its runs and the database does not, for its successor."""


class Workspace(Inspection, ABC):
    """One project's graphs and runs. The worker's `Host` has a method for each of these calls."""

    @abstractmethod
    def send(self, call: Call) -> Any:
        """Get a call to the worker, and return its result. Every declared method comes here."""

    @call(repeatable=True, who="viewer", imports=True)
    def graph(self, graph_id: str) -> views.GraphView:
        """Load a graph, if that has not happened yet, and describe it."""

    @abstractmethod
    def reload(self, *, force: bool = False) -> Freshness:
        """Take up the project's saved changes, if it has any. Its runs stay."""

    @call(repeatable=True)
    def check_libraries(self) -> None:
        """Raise `UnsupportedError` if the project's Python or LangGraph cannot be stepped."""

    @call(repeatable=True, who="viewer", imports=True)
    def source(self, graph_id: str, node: str) -> views.Source | None:
        """The code of a node, if it can be found."""

    @call(who="guest", imports=True)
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
        """Begin a run, paused before its first node. `model` is what `chat_model()` gives it."""

    @call(who="guest", if_frozen="queue")
    def command(self, run_id: str, command: Command, *, wait: float = 0.2) -> views.RunView:
        """Queue a command, and wait up to `wait` seconds for the queue to empty.

        A bad answer or input raises here. Steps queued past the run's end, or past a
        question, are dropped. `continue`, `run_to`, `over`, `out` and `play` pause by
        themselves after 500 nodes or 50 model calls.
        """

    @call(repeatable=True, who="guest", if_frozen="queue")
    def pause(self, run_id: str) -> views.RunView:
        """Drop the queued commands, and let no further task start."""

    @call(repeatable=True, who="guest")
    def stop(self, run_id: str) -> views.RunView:
        """End the run at once, even if a node never returns."""

    @call(repeatable=True, who="guest", if_frozen="last view")
    def run(self, run_id: str, *, after: int | None = None, wait: float = 0.0) -> views.RunView:
        """The run as it is, once its version differs from `after` or `wait` seconds pass."""

    @call(repeatable=True, who="guest", if_frozen="last view")
    def set_breakpoints(self, run_id: str, points: Sequence[views.Breakpoint]) -> views.RunView:
        """Replace the run's breakpoints."""

    @call(repeatable=True, who="guest")
    def check_breakpoint(self, point: views.Breakpoint, graph_id: str | None = None) -> None:
        """Raise `InputError` if it makes no sense, or names what that graph does not have."""

    @call(repeatable=True, who="guest", if_frozen="last view")
    def supply_secrets(self, run_id: str, secrets: Mapping[str, str]) -> views.RunView:
        """Give a reopened run the values that `RunView.secrets_needed` names."""

    @call(repeatable=True, who="viewer")
    def progress(self, run_id: str) -> tuple[Progress, ...]:
        """The tokens and prints of the tasks that are running."""

    @call(repeatable=True, who="guest")
    def output(self, run_id: str, steps: Sequence[int]) -> dict[int, tuple[Printed, ...]]:
        """What some steps printed and logged, by `Step.id`."""

    @call(repeatable=True, who="guest")
    def runs(self) -> tuple[views.RunCard, ...]:
        """The project's stored runs, most recently used first."""

    @call(repeatable=True, who="guest")
    def rename(self, run_id: str, title: str) -> None:
        """Give a run a title."""

    @call(who="guest")
    def delete(self, run_id: str) -> None:
        """Remove a run, and all that is stored for it."""

    def service(self, protocol: Callable[..., _Service]) -> _Service:
        """The calls of a feature's own protocol: see `graphstep.worker.services`."""
        return cast(_Service, Proxy(protocol, self.send))
