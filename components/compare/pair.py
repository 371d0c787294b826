"""The two runs that a browser tab compares, and where in each it looks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from components.compare.labels import labels
from components.runs.stored import StoredRun
from components.screen.state import Screen
from graphstep.analysis import views
from graphstep.common.places import Places
from graphstep.errors import GraphstepError, NotFoundError
from graphstep.views import Json
from graphstep.worker.models.api import OFFLINE, Models
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import workspace

SIDES = ("a", "b")
_MOST_TWINS = 8


@dataclass
class Pair(Screen):
    runs: Sequence[StoredRun] = ()
    """Every stored run, most recently used first."""
    first: StoredRun | None = None
    second: StoredRun | None = None
    comparison: views.Comparison | None = None
    at: tuple[int, int] = (0, 0)
    page: int | None = None
    """The page of the conversation in view. None is that of the first difference."""
    places: tuple[Places, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    """What the pickers call each run, by its id."""

    @property
    def address(self) -> dict[str, str]:
        chosen = zip(SIDES, (self.first, self.second), strict=True)
        return {side: run.card.id for side, run in chosen if run}

    @property
    def ends(self) -> tuple[int, int]:
        assert self.comparison
        one, other = self.comparison.sides
        return one.snapshots - 1, other.snapshots - 1

    @property
    def rivals(self) -> list[StoredRun]:
        """What the first can be compared with, the likeliest first. Projects share no worker."""
        if (first := self.first) is None:
            return []
        others = (run for run in self.runs if run.project == first.project and run != first)
        return sorted(
            others,
            key=lambda run: (
                run.card.id != first.card.parent and run.card.parent != first.card.id,
                run.card.graph != first.card.graph,
            ),
        )

    def follow(self, query: Mapping[str, str]) -> None:
        """Compare the runs that a query names. For one left out, take the likeliest."""
        by_id = {run.card.id: run for run in self.runs}
        self.comparison, self.page = None, None
        self.first, self.second = (by_id.get(query.get(side, "")) for side in SIDES)
        self.labels = labels([run.card for run in self.runs], {})
        if gone := [query[side] for side in SIDES if query.get(side) not in (None, *by_id)]:
            raise NotFoundError(f"There is no run `{gone[0]}`. It may have been deleted.")
        if self.first is None and self.runs:
            latest = self.second or self.runs[0]
            source = by_id.get(latest.card.parent or "")
            self.first, self.second = (source, latest) if source else (latest, None)
        if self.second not in (rivals := self.rivals):
            self.second = next(iter(rivals), None)
        if self.first and self.second:
            self.comparison = self._travel().compare(self.first.card.id, self.second.card.id)
            self.at = self.ends
            chosen, timeline = (self.first, self.second), workspace(self.first.project).timeline
            self.places = tuple(Places(timeline(run.card.id, 0).moments) for run in chosen)
            self.labels = labels([run.card for run in self.runs], self._settings_of_twins(chosen))

    def _settings_of_twins(self, chosen: Sequence[StoredRun]) -> dict[str, Json]:
        """What the runs were given that have the title of a chosen one. Each must be opened."""
        settings = {}
        for one in chosen:
            same = (one.project, one.card.graph, one.card.title)
            others = [
                run
                for run in self.runs
                if (run.project, run.card.graph, run.card.title) == same and run != one
            ]
            models = workspace(one.project).service(Models)
            for run_id in (run.card.id for run in [one, *others[:_MOST_TWINS]] if others):
                with suppress(GraphstepError):  # Its time still tells it from the others.
                    choice = models.of_run(run_id)
                    given = asdict(self._travel().input_of(run_id))
                    settings[run_id] = {"model": choice.model if choice else OFFLINE} | given
        return settings

    def look_at(self, at: Sequence[int]) -> None:
        one, other = (min(max(index, 0), end) for index, end in zip(at, self.ends, strict=True))
        self.at, self.page = (one, other), None

    def states(self) -> views.StatePair | None:
        if not (self.first and self.second and self.comparison):
            return None
        ids = self.first.card.id, self.second.card.id
        return self._travel().compare_states(*ids, self.at, self.page)

    def _travel(self) -> Travel:
        assert self.first
        return workspace(self.first.project).service(Travel)
