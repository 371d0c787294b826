"""The worker's side of `Experiments`. The command line uses it too."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from graphstep.compat.graphs import AnyGraph
from graphstep.engine import settings as stored
from graphstep.errors import InputError, NotFoundError, RunStateError
from graphstep.features.experiments import costs, downloads
from graphstep.features.experiments.batch import Batch
from graphstep.features.experiments.batch_worker import Workplace
from graphstep.features.experiments.cells import Case, cases_for, match_columns
from graphstep.features.experiments.judging import Judge, column_named, column_of_answers
from graphstep.features.experiments.outcomes import Outcome, failures
from graphstep.features.experiments.records import Records
from graphstep.features.experiments.report import Tally
from graphstep.features.experiments.views import (
    Design,
    Estimate,
    Experiment,
    Query,
    Report,
    Table,
    UnrunTable,
)
from graphstep.features.experiments.withholding import (
    inputs_without,
    untracked_secrets,
    variant_without_secrets,
)
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.running import RunModel
from graphstep.project.project import gallery
from graphstep.project.run_models import follows_choice
from graphstep.project.settings import Settings
from graphstep.storage.runs import Runs, new_run_id
from graphstep.structure.describe import describe
from graphstep.views import GraphView, Json, RunCard
from graphstep.worker.jobs import Jobs

# While an experiment runs, counting may take one part in so many of the worker's time.
_COUNTING_SHARE = 10


class ExperimentService:
    def __init__(self, place: Workplace) -> None:
        self._place = place
        self._records = Records(place.database, place.project.key)
        self._lock = threading.RLock()
        self._batches = Jobs[Batch]()
        self._whole: dict[str, tuple[Design, list[list[Case]]]] = {}
        """The design and the cases of each experiment whose secrets the database lacks."""
        self._read: tuple[Experiment, Table, dict[int, Outcome]] | None = None
        self._counted: tuple[Query, Report, float] | None = None

    @property
    def is_busy(self) -> bool:
        return self.at_work > 0

    @property
    def at_work(self) -> int:
        return self._batches.at_work

    def graphs(self, design: Design) -> list[tuple[AnyGraph, GraphView]]:
        """Each variant's graph, to read. Settings that it would refuse are refused here, once."""
        found = []
        for variant in design.variants:
            settings = Settings.given(variant.config, variant.context)
            stored.check_config(settings.config)
            loaded = self._place.loader.load(variant.graph)
            with loaded.resources:
                settings.typed_context(loaded.graph.context_schema)
                found.append((loaded.graph, describe(loaded.graph, loaded.card)))
        return found

    def estimate(self, design: Design, rows: int, model: ModelChoice | None = None) -> Estimate:
        return self._estimate(design, design.runs(rows), model)

    def estimate_rest(
        self, experiment_id: str, model: ModelChoice | None = None, *, failed: bool = False
    ) -> Estimate:
        experiment, _, outcomes = self._state(experiment_id)
        kept = _kept(outcomes, failed=failed)
        choice = self._model_for_rest(experiment_id, model, kept).choice
        return self._estimate(self._design(experiment), experiment.runs - len(kept), choice)

    def start(self, design: Design, table: Table, model: ModelChoice | None = None) -> Experiment:
        design.runs(len(table.rows))
        if design.expected:
            column_named(table, design.expected)
        graphs = self.graphs(design)
        cases = [cases_for(table, view) for _, view in graphs]
        if not (design.expected or design.field):
            inputs = {place for _, view in graphs for place in match_columns(table, view)}
            keys = (graph.output_channels for graph, _ in graphs)
            outputs = (name for each in keys if not isinstance(each, str) for name in each)
            design = replace(design, expected=column_of_answers(table, inputs, outputs))
        chosen = RunModel(model, self._place.models.environment)
        if any(follows_choice(graph) for graph, _ in graphs):
            chosen.prepare()
        public = replace(design, variants=tuple(map(variant_without_secrets, design.variants)))
        secrets = untracked_secrets([graph for graph, _ in graphs], cases)
        experiment = Experiment(
            new_run_id(),
            replace(public, title=design.title or " against ".join(public.labels)),
            table.name,
            len(table.rows),
            time.time(),
            has_secrets=public != design or any(secrets),
        )
        if experiment.has_secrets:
            self._whole[experiment.id] = design, cases
        self._place.models.store(experiment.id, chosen)
        topologies = [view.topology for _, view in graphs]
        self._records.add(experiment, *inputs_without(secrets, table, cases), topologies)
        return self._launch(experiment, cases, chosen, {})

    def resume(
        self, experiment_id: str, model: ModelChoice | None = None, *, failed: bool = False
    ) -> None:
        with self._lock:
            experiment, _, outcomes = self._state(experiment_id)
            kept = _kept(outcomes, failed=failed)
            if experiment.state == "running" or len(kept) == experiment.runs:
                return
            chosen = self._model_for_rest(experiment_id, model, kept)
            if chosen.lacks_key:
                raise InputError(
                    "The model's key was not stored. Choose the same model again, with its key."
                )
            self._design(experiment)  # Nothing is forgotten if it cannot be run.
            whole = self._whole.get(experiment_id)
            cases = whole[1] if whole else self._records.cases(experiment_id)
            experiment = replace(
                experiment, state="cut off", done=len(kept), failed=len(failures(kept.values()))
            )
            self._records.forget_outcomes(experiment, {*outcomes, *experiment.put_off} - {*kept})
            self._place.models.store(experiment_id, chosen)
            self._counted = None
            self._launch(experiment, cases, chosen, kept)

    def wait(self, experiment_id: str, seconds: float) -> Experiment:
        """How far it has come, once it has ended or that time has passed."""
        if (batch := self._batches.get(experiment_id)) is None:
            return self._records.experiment(experiment_id)
        batch.wait(seconds)
        return batch.experiment

    def cancel(self, experiment_id: str) -> None:
        if batch := self._batches.get(experiment_id):
            batch.cancel()
        if self._records.experiment(experiment_id).state == "running":
            raise RunStateError("Another graphstep is running this experiment. Cancel it there.")

    def experiments(self) -> tuple[Experiment, ...]:
        return tuple(self._records.experiments())

    def table(self, experiment_id: str) -> Table:
        return self._state(experiment_id)[1]

    def keep_unrun(self, unrun: UnrunTable) -> None:
        ((graph, view),) = self.graphs(Design((unrun.variant,)))
        if not any(untracked_secrets([graph], [cases_for(unrun.table, view)])):
            self._records.put_unrun(replace(unrun, variant=variant_without_secrets(unrun.variant)))

    def unrun(self) -> tuple[UnrunTable, ...]:
        return tuple(self._records.unrun())

    def forget_unrun(self, key: str) -> None:
        self._records.forget_unrun(key)

    def report(self, experiment_id: str, query: Query) -> Report:
        experiment, table, outcomes = self._state(experiment_id)
        query, began = self._as_chosen(experiment_id, query), time.monotonic()
        if self._counted and experiment.state == "running":
            asked, last, good_until = self._counted
            if (asked, last.experiment.id) == (query, experiment_id) and began < good_until:
                return replace(last, experiment=experiment)
        variants = range(len(experiment.design.variants))
        topologies = [self._records.topology(experiment_id, variant) for variant in variants]
        ended = _in_order(outcomes)
        experiment = replace(experiment, done=len(ended), failed=len(failures(ended)))
        report = Tally(experiment, table, ended, query).report(topologies)
        self._counted = query, report, began + _COUNTING_SHARE * (time.monotonic() - began)
        batch = self._batches.get(experiment_id)
        return replace(report, still_busy=batch.still_busy if batch else 0)

    def count_by(self, experiment_id: str, field: str) -> Query:
        query = self._judge(experiment_id).with_field(field)
        self._records.put_counting(experiment_id, query)
        return query

    def expect(self, experiment_id: str, column: str) -> Query:
        design = self._state(experiment_id)[0].design
        was_chosen = bool(self._records.counting(experiment_id).field or design.field)
        query = self._judge(experiment_id).with_column(column, field_was_chosen=was_chosen)
        if column:
            column_named(self.table(experiment_id), column)
        self._records.put_counting(experiment_id, query)
        return query

    def open_run(self, experiment_id: str, index: int) -> RunCard:
        outcome = self._state(experiment_id)[2].get(index)
        if outcome is None or outcome.run is None:
            raise NotFoundError("That row has no run.")
        place, runs = self._place, Runs(self._place.database)
        if runs.card(outcome.run).project != place.project.key:
            place.models.store(outcome.run, place.models.stored(experiment_id))
            runs.move(outcome.run, place.project.key)
        return runs.card(outcome.run)

    def entries(self, experiment_id: str, query: Query) -> Iterator[Json]:
        """Every run that has ended, by row, repeat and variant."""
        experiment, table, outcomes = self._state(experiment_id)
        return self._entries(experiment, table, _in_order(outcomes), query)

    def download(self, experiment_id: str, kind: Literal["csv", "jsonl"], query: Query) -> bytes:
        experiment, table, by_index = self._state(experiment_id)
        outcomes = _in_order(by_index)
        entries = self._entries(experiment, table, outcomes, query)
        if kind == "jsonl":
            return downloads.json_lines(entries)
        return downloads.csv_file(experiment.design, table, outcomes, entries)

    def delete(self, experiment_id: str) -> None:
        with self._lock:
            self.cancel(experiment_id)
            self._records.delete(experiment_id)
            self._place.models.forget(experiment_id)
            self._batches.forget(experiment_id)
            self._whole.pop(experiment_id, None)
            self._read = self._counted = None

    def _as_chosen(self, experiment_id: str, query: Query) -> Query:
        if query.field or query.expected is not None:
            return query
        chosen = self._records.counting(experiment_id)
        return replace(query, field=chosen.field, expected=chosen.expected)

    def _judge(self, experiment_id: str) -> Judge:
        experiment, table, outcomes = self._state(experiment_id)
        chosen = self._records.counting(experiment_id)
        return Judge(experiment.design, table, _in_order(outcomes), chosen)

    def _model_for_rest(
        self, experiment_id: str, offered: ModelChoice | None, kept: dict[int, Outcome]
    ) -> RunModel:
        """The counted runs of one experiment never come from two models."""
        models = self._place.models
        first = models.stored(experiment_id)
        if offered is None or first.choice is None:
            return first
        is_same = len({_answers_as(offered), _answers_as(first.choice)}) == 1
        if is_same or not any(outcome.model_calls for outcome in kept.values()):
            return RunModel(offered, models.environment)
        return first

    def _estimate(self, design: Design, runs: int, model: ModelChoice | None) -> Estimate:
        graphs = [graph for graph, _ in self.graphs(design)]
        return costs.estimate(design, runs, graphs, model, own=self._place.project != gallery())

    def _design(self, experiment: Experiment) -> Design:
        if experiment.has_secrets and experiment.id not in self._whole:
            raise InputError("Its secrets were not stored. Start the experiment again, with them.")
        return self._whole[experiment.id][0] if experiment.has_secrets else experiment.design

    def _launch(
        self,
        experiment: Experiment,
        cases: list[list[Case]],
        model: RunModel,
        outcomes: dict[int, Outcome],
    ) -> Experiment:
        design = self._design(experiment)
        batch = Batch(self._place, self._records, experiment, design, cases, model, outcomes)
        with self._lock:
            # What has ended is in the database, and need not fill the memory too.
            for other_id, other in self._batches.items():
                if other.is_over and not other.still_busy:
                    self._batches.forget(other_id)
            self._batches.start(experiment.id, batch)
        return batch.experiment

    def _state(self, experiment_id: str) -> tuple[Experiment, Table, dict[int, Outcome]]:
        """The last experiment that was asked for is kept at hand, until it changes."""
        batch = self._batches.get(experiment_id)
        if batch and batch.is_over and not batch.experiment.problem:
            batch = None
        experiment = batch.experiment if batch else self._records.experiment(experiment_id)
        read = self._read
        if read is None or read[0].id != experiment_id:
            table = self._records.table(experiment_id)
        elif read[0] == experiment and not batch:
            return replace(experiment, done=len(read[2])), read[1], read[2]
        else:
            table = read[1]
        if batch:
            outcomes = batch.outcomes
        else:
            outcomes = {each.index: each for each in self._records.outcomes(experiment_id)}
            for index in experiment.put_off if experiment.state == "halted" else ():
                outcomes.pop(index, None)  # 0.2.0 stored these too.
        self._read = experiment, table, outcomes
        return replace(experiment, done=len(outcomes)), table, outcomes

    def _entries(
        self, experiment: Experiment, table: Table, outcomes: list[Outcome], query: Query
    ) -> Iterator[Json]:
        design, query = experiment.design, self._as_chosen(experiment.id, query)
        judge, cases = Judge(design, table, outcomes, query), self._records.cases(experiment.id)
        for outcome in outcomes:
            row, _, variant = design.place(outcome.index)
            values = self._records.values(experiment.id, outcome.index)
            yield downloads.entry(design, judge, outcome, cases[variant][row].input, values)


def _answers_as(choice: ModelChoice) -> tuple[str, ...]:
    return choice.endpoint, choice.model, choice.cheap_model, repr(choice.extra_body)


def _kept(outcomes: dict[int, Outcome], *, failed: bool) -> dict[int, Outcome]:
    """The outcomes that stay when the rest is run, and with `failed` the failed ones again."""
    kept = outcomes.copy()
    for index in failures(kept.values()) if failed else ():
        del kept[index]
    return kept


def _in_order(outcomes: dict[int, Outcome]) -> list[Outcome]:
    """The outcomes by index, from a copy, because a batch may be adding to them."""
    return [outcome for _, outcome in sorted(outcomes.copy().items())]
