"""Experiments in the database, as documents. Their runs are stored as any others are."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace

from graphstep.engine.recorded import topology_of
from graphstep.errors import NotFoundError
from graphstep.features.experiments.api import shelf_of as shelf_of
from graphstep.features.experiments.cells import Case
from graphstep.features.experiments.outages import was_outage
from graphstep.features.experiments.outcomes import Outcome, failures
from graphstep.features.experiments.views import (
    Design,
    Experiment,
    Query,
    Table,
    UnrunTable,
    Variant,
)
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.runs import Runs
from graphstep.views import Json, Topology

HEARTBEAT_SECONDS = 0.5
_SILENCE_SECONDS = 4
_PAGE = 500


class Records:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._documents = Documents(database)
        self._kind = f"experiment of {project}"
        self._unrun_kind = f"unrun table of {project}"
        self._from_0_2: dict[str, Experiment] = {}
        """The experiments that 0.2.0 stored, as they count today, by their stored text."""

    def add(
        self,
        experiment: Experiment,
        table: Table,
        cases: list[list[Case]],
        topologies: list[Topology],
    ) -> None:
        with self._database.transaction():
            self._put(f"{shelf_of(experiment.id)} table", "", vars(table))
            inputs = [[vars(case) for case in each] for each in cases]
            self._put(f"{shelf_of(experiment.id)} inputs", "", inputs)
            for variant, topology in enumerate(topologies):
                self.put_topology(experiment.id, variant, topology)
            self.update(experiment)

    def update(self, experiment: Experiment) -> None:
        """Whoever runs an experiment does this often, to show that it is alive."""
        self._put(self._kind, experiment.id, asdict(experiment))

    def experiments(self, experiment_id: str | None = None) -> list[Experiment]:
        rows = self._database.rows(
            "SELECT text, updated FROM graphstep_documents"
            " WHERE kind = ? AND name = coalesce(?, name)",
            [self._documents.stored_as(self._kind), experiment_id],
        )
        found = [self._read(text, updated) for text, updated in rows]
        return sorted(found, key=lambda experiment: -experiment.created)

    def _read(self, text: str, updated: float) -> Experiment:
        fields = json.loads(text)
        experiment = _experiment(fields, updated)
        if "put_off" in fields or experiment.state == "running":
            return experiment
        if text not in self._from_0_2:
            self._from_0_2[text] = _without_outages(experiment, self.outcomes(experiment.id))
        return self._from_0_2[text]

    def experiment(self, experiment_id: str) -> Experiment:
        for found in self.experiments(experiment_id):
            return found
        raise NotFoundError(f"There is no experiment {experiment_id!r}. It may have been deleted.")

    def table(self, experiment_id: str) -> Table:
        return _table(self._get(f"{shelf_of(experiment_id)} table", ""))

    def put_unrun(self, unrun: UnrunTable) -> None:
        self._put(self._unrun_kind, unrun.key, [vars(unrun.variant), vars(unrun.table)])

    def unrun(self) -> Iterator[UnrunTable]:
        for key in self._documents.names(self._unrun_kind):
            with suppress(NotFoundError):  # Another process has just run it.
                variant, table = self._get(self._unrun_kind, key)
                yield UnrunTable(key, Variant(**variant), _table(table))

    def forget_unrun(self, key: str) -> None:
        self._documents.delete(self._unrun_kind, key)

    def cases(self, experiment_id: str) -> list[list[Case]]:
        """An experiment's inputs, by variant and then by row."""
        inputs = self._get(f"{shelf_of(experiment_id)} inputs", "")
        return [[Case(**case) for case in each] for each in inputs]

    def put_topology(self, experiment_id: str, variant: int, topology: Topology) -> None:
        self._put(f"{shelf_of(experiment_id)} shape", variant, {"topology": asdict(topology)})

    def topology(self, experiment_id: str, variant: int) -> Topology:
        return topology_of(self._get(f"{shelf_of(experiment_id)} shape", variant))

    def put_outcome(self, experiment_id: str, outcome: Outcome, values: Json) -> None:
        """The final state is kept too, as the run may be opened and moved on."""
        with self._database.transaction():
            self._put(f"{shelf_of(experiment_id)} outcome", outcome.index, vars(outcome))
            self._put(f"{shelf_of(experiment_id)} values", outcome.index, values)

    def forget_outcomes(self, experiment: Experiment, indexes: Iterable[int]) -> None:
        """Have those runs be missing again, in the experiment as it is given."""
        with self._database.transaction():
            for index in indexes:
                for part in ("outcome", "values"):
                    self._documents.delete(f"{shelf_of(experiment.id)} {part}", str(index))
            self.update(experiment)

    def put_counting(self, experiment_id: str, query: Query) -> None:
        self._put(f"{shelf_of(experiment_id)} counting", "", [query.field, query.expected])

    def counting(self, experiment_id: str) -> Query:
        """The field and the expected column that the user last chose."""
        with suppress(NotFoundError):
            return Query(*self._get(f"{shelf_of(experiment_id)} counting", ""))
        return Query()

    def outcomes(self, experiment_id: str) -> Iterator[Outcome]:
        # In pages, since other runs wait while the database is being read.
        last = ""
        while rows := self._database.rows(
            "SELECT name, text FROM graphstep_documents WHERE kind = ? AND name > ?"
            " ORDER BY name LIMIT ?",
            [self._documents.stored_as(f"{shelf_of(experiment_id)} outcome"), last, _PAGE],
        ):
            yield from (Outcome(**json.loads(text)) for _, text in rows)
            last = rows[-1][0]

    def values(self, experiment_id: str, index: int) -> Json:
        return self._get(f"{shelf_of(experiment_id)} values", index)

    def delete(self, experiment_id: str) -> None:
        shelf = shelf_of(experiment_id)
        with self._database.transaction():
            self._documents.delete(self._kind, experiment_id)
            for part in ("table", "inputs", "shape", "outcome", "values", "counting"):
                query = "DELETE FROM graphstep_documents WHERE kind = ?"
                self._database.change(query, [self._documents.stored_as(f"{shelf} {part}")])
        Runs(self._database).delete_project(shelf)

    def _put(self, kind: str, name: object, value: Json) -> None:
        self._documents.put(kind, str(name), json.dumps(value))

    def _get(self, kind: str, name: object) -> Json:
        return json.loads(self._documents.get(kind, str(name)))


def _without_outages(experiment: Experiment, outcomes: Iterable[Outcome]) -> Experiment:
    """Put off the runs that 0.2.0 counted although no model answered them."""
    unfinished = [each for each in outcomes if each.error]
    outages = {each.index: each for each in unfinished if was_outage(each)}
    failed = len(failures(each for each in unfinished if each.index not in outages))
    if not outages:
        return replace(experiment, failed=failed)
    return replace(
        experiment,
        state="halted",
        problem=outages[max(outages)].error_text,
        done=experiment.done - len(outages),
        failed=failed,
        put_off=tuple(sorted(outages)),
    )


def _table(fields: Json) -> Table:
    return Table(**fields | {"notes": tuple(fields["notes"])})


def _experiment(fields: Json, updated: float) -> Experiment:
    design = fields["design"]
    variants = tuple(Variant(**variant) for variant in design["variants"])
    found = Experiment(**fields | {"design": Design(**design | {"variants": variants})})
    found = replace(found, put_off=tuple(found.put_off))
    is_dead = found.state == "running" and time.time() - updated > _SILENCE_SECONDS
    return replace(found, state="cut off") if is_dead else found
