"""An experiment's outcomes, counted."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeAlias, TypeVar, get_args

from graphstep.common.paging import paged
from graphstep.features.experiments.cells import folded
from graphstep.features.experiments.judging import Judge
from graphstep.features.experiments.outcomes import Outcome
from graphstep.features.experiments.views import (
    PATH,
    Count,
    Experiment,
    Query,
    Report,
    Result,
    Row,
    Share,
    Show,
    Summary,
    Table,
    as_text,
)
from graphstep.models.offline import OfflineModel
from graphstep.views import Topology

ROWS_A_PAGE = 25
_MOST_VALUES = 12
_MOST_PATHS = 8
_LONGEST_INPUT = 300
_OFFLINE = OfflineModel.model_fields["model_name"].default

_Key = TypeVar("_Key")
_Runs: TypeAlias = list[list[Outcome]]
"""The outcomes of one row, by variant."""


class Tally:
    """`outcomes` are in order, and may be those of an experiment that is still under way."""

    def __init__(
        self, experiment: Experiment, table: Table, outcomes: Sequence[Outcome], query: Query
    ) -> None:
        self._experiment = experiment
        self._design = design = experiment.design
        self._table = table
        self._outcomes = outcomes
        self._query = query
        self._judge = judge = Judge(design, table, outcomes, query)
        self._rows: dict[int, _Runs] = defaultdict(lambda: [[] for _ in design.variants])
        self._value: dict[int, str] = {}
        self._agrees: dict[int, bool | None] = {}
        self._spellings: dict[tuple[str, str], tuple[str, str]] = {}
        for outcome in outcomes:
            row, _, variant = design.place(outcome.index)
            self._rows[row][variant].append(outcome)
            self._value[outcome.index] = as_text(outcome.value(judge.field))
            self._agrees[outcome.index] = judge.agrees(row, outcome)

    def report(self, topologies: Sequence[Topology]) -> Report:
        counts = self._counts(lambda outcome: self._value[outcome.index])
        mistakes = self._counts(self._mistake)[:_MOST_VALUES]
        listed = self._listed()
        chosen = listed[self._query.show]
        page, pages = paged(len(chosen), ROWS_A_PAGE, self._query.page)
        models = {model for outcome in self._outcomes for model in outcome.models}
        return Report(
            self._experiment,
            self._judge.field,
            self._judge.fields,
            self._judge.column,
            tuple(self._table.columns),
            summaries=tuple(map(self._summary, range(len(topologies)), topologies)),
            counts=tuple(Count(*each) for each in counts[:_MOST_VALUES]),
            other_values=max(0, len(counts) - _MOST_VALUES),
            mistakes=tuple((wanted, Count(got, runs)) for (wanted, got), runs in mistakes),
            shown={show: len(rows) for show, rows in listed.items()},
            rows=tuple(map(self._row, chosen[page * ROWS_A_PAGE :][:ROWS_A_PAGE])),
            page=page,
            pages=pages,
            models=tuple(sorted(models - {_OFFLINE})),
            offline=_OFFLINE in models,
        )

    def _counts(self, key: Callable[[Outcome], _Key | None]) -> list[tuple[_Key, tuple[int, ...]]]:
        """How many runs of each variant have each key, the commonest first."""
        counts: dict[_Key, list[int]] = defaultdict(lambda: [0] * len(self._design.variants))
        for outcome in self._outcomes:
            if (found := key(outcome)) is not None:
                counts[found][self._design.place(outcome.index)[2]] += 1
        return sorted(((k, tuple(runs)) for k, runs in counts.items()), key=lambda c: -sum(c[1]))

    def _mistake(self, outcome: Outcome) -> tuple[str, str] | None:
        if self._agrees[outcome.index] is not False:
            return None
        wanted, got = (
            self._expected(self._design.place(outcome.index)[0]),
            self._value[outcome.index],
        )
        # Agreement is blind to case and spacing, so a miss has one line, as it was first spelled.
        return self._spellings.setdefault((folded(wanted), folded(got)), (wanted, got))

    def _expected(self, row: int) -> str:
        expected = self._judge.expected(row)
        return "" if expected is None else as_text(expected)[:_LONGEST_INPUT]

    def _values(self, runs: list[Outcome]) -> frozenset[str]:
        return frozenset(self._value[outcome.index] for outcome in runs)

    def _summary(self, variant: int, topology: Topology) -> Summary:
        by_row = [runs[variant] for runs in self._rows.values()]
        runs = [outcome for row in by_row for outcome in row]
        verdicts = Counter(self._agrees[outcome.index] for outcome in runs)
        repeated = [len(self._values(row)) == 1 for row in by_row if len(row) > 1]
        # An input that was refused ran nothing, and would only dilute the means.
        made = [outcome for outcome in runs if outcome.run]

        def mean(name: str) -> float:
            return fmean(getattr(outcome, name) for outcome in made) if made else 0.0

        return Summary(
            self._design.labels[variant],
            len(runs),
            len(made),
            statuses=Counter(outcome.status for outcome in runs),
            agreement=Share(verdicts[True], verdicts[True] + verdicts[False]),
            stability=Share(sum(repeated), len(repeated)),
            model_calls=mean("model_calls"),
            input_tokens=mean("input_tokens"),
            output_tokens=mean("output_tokens"),
            seconds=mean("seconds"),
            slowest=max((outcome.seconds for outcome in made), default=0.0),
            topology=topology,
            nodes=Counter(name for outcome in made for name in set(outcome.path)),
            edges=Counter((a, b) for outcome in made for a, b in outcome.edges),
            paths=tuple(Counter(each.value(PATH) for each in runs).most_common(_MOST_PATHS)),
        )

    def _listed(self) -> dict[Show, list[int]]:
        listed: dict[Show, list[int]] = {show: [] for show in get_args(Show)}
        for row, by_variant in self._rows.items():
            runs = [outcome for each in by_variant for outcome in each]
            if (having := self._query.having) and not any(
                as_text(outcome.value(having[0])) == having[1] for outcome in runs
            ):
                continue
            values = {self._values(each) for each in by_variant if each}
            fits: dict[Show, bool] = {
                "all": True,
                "wrong": any(self._agrees[outcome.index] is False for outcome in runs),
                "unstable": any(len(each) > 1 for each in values),
                "differing": len(values) > 1,
                "unfinished": any(outcome.status != "finished" for outcome in runs),
            }
            for show, does in fits.items():
                if does:
                    listed[show].append(row)
        return listed

    def _row(self, row: int) -> Row:
        table = self._table
        cells = {
            column: as_text(cell)
            for column, cell in zip(table.columns, table.rows[row], strict=True)
            if cell is not None and column != self._judge.column
        }
        text = " · ".join(cell[:_LONGEST_INPUT] for cell in cells.values())[:_LONGEST_INPUT]
        results = tuple(tuple(map(self._result, runs)) for runs in self._rows[row])
        return Row(table.lines[row], text, self._expected(row), results)

    def _result(self, outcome: Outcome) -> Result:
        return Result(
            outcome.index,
            self._design.place(outcome.index)[1] + 1,
            outcome.status,
            self._value[outcome.index],
            self._agrees[outcome.index],
            outcome.error_text[:_LONGEST_INPUT],
            has_run=outcome.run is not None,
        )
