"""What time travel's screens may ask of a worker: `workspace.service(Travel)`."""

from __future__ import annotations

from typing import Protocol

from graphstep.analysis import views
from graphstep.views import Example, Json, ModelCall, Page, RunCard, RunView
from graphstep.worker.services import call, served_by


@served_by("graphstep.worker.travel.service:TravelService")
class Travel(Protocol):
    """A refused edit raises an `InputError` that names the place, and stores nothing."""

    @call(repeatable=True, who="guest")
    def input_of(self, run_id: str) -> Example:
        """What the run was started with, without its secrets."""

    @call(repeatable=True, who="guest")
    def editable(self, run_id: str, key: str, at: int, level: int | None = None) -> views.Editable:
        """A key's whole value, to be edited."""

    @call(repeatable=True, who="guest")
    def preview(self, run_id: str, edit: views.Edit) -> views.Preview:
        """The difference that an edit would make."""

    @call(who="guest")
    def fork(
        self,
        run_id: str,
        edit: views.Edit,
        *,
        route: bool = False,
        replay: bool = True,
        run_tools: bool | tuple[str, ...] = False,
    ) -> RunView:
        """A new run, paused at the snapshot with the edit made."""

    @call(who="guest", starts_work=True)
    def write_as(
        self,
        run_id: str,
        node: str,
        output: Json,
        at: int,
        *,
        replay: bool = True,
        run_tools: bool | tuple[str, ...] = False,
    ) -> RunView:
        """A fork in which the node has returned `output`, through the reducers."""

    @call(repeatable=True, who="guest")
    def held_model_call(self, run_id: str) -> ModelCall | None:
        """The request that the run is paused at, while `RunView.at_model` holds."""

    @call(who="guest", starts_work=True)
    def fork_at_model(self, run_id: str, number: int) -> RunView:
        """A fork that is paused at that model call, before any model has seen it."""

    @call(repeatable=True, who="guest")
    def family(self, run_id: str) -> tuple[views.Branch, ...]:
        """The run, and all that share a past with it. A parent comes before its forks."""

    @call(repeatable=True, who="viewer")
    def key_history(
        self,
        run_id: str,
        key: str,
        at: int | None = None,
        level: int | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.KeyHistory:
        """Each write to a key in the whole run. `at`, `level` and `frame` say which graph's key."""

    @call(repeatable=True, who="guest")
    def search(self, run_id: str, text: str) -> tuple[views.Hit, ...]:
        """The first steps in which a text appears, in any letter case."""

    @call(repeatable=True, who="guest")
    def compare(self, first: str, second: str) -> views.Comparison:
        """Two runs, of one graph or of two."""

    @call(repeatable=True, who="guest")
    def compare_states(
        self, first: str, second: str, at: tuple[int, int], page: int | None = None
    ) -> views.StatePair:
        """Their states at a snapshot of each. By default, the page of the first difference."""

    @call(repeatable=True, who="guest")
    def memories(
        self, run_id: str | None, at: int | None = None, text: str = "", page: int = 0
    ) -> views.Memories:
        """The store as a run sees it now or saw it then; with no run, the project's."""

    @call(repeatable=True, who="guest")
    def memory(
        self,
        run_id: str | None,
        at: int | None,
        namespace: tuple[str, ...],
        key: str,
        page: int = 0,
    ) -> Page:
        """One item of that store, as pages of indented JSON."""

    @call(who="guest")
    def remember(
        self, run_id: str | None, namespace: tuple[str, ...], key: str, value: Json
    ) -> None:
        """Write to the store as it is now. A value of None deletes the item."""

    @call(repeatable=True, who="guest")
    def export_run(self, run_id: str) -> views.File:
        """The run with its whole family, as one file."""

    @call(who="guest")
    def import_run(self, content: bytes) -> RunCard:
        """Store the runs of such a file. If the project lacks their graph, they only show."""

    @call(repeatable=True, who="guest")
    def export_test(self, run_id: str, step: int) -> views.File:
        """A pytest file that runs one step again, by its `Step.id`."""

    @call(repeatable=True, who="guest")
    def export_run_test(self, run_id: str) -> views.File:
        """A zip of the run's file and of a pytest file that replays it."""
