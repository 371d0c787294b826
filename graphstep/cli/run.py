"""`graphstep run`. It drives the engine in this process, which saves starting a worker."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click

from graphstep.cli.output import Output
from graphstep.cli.report import report
from graphstep.engine.run import Run
from graphstep.errors import InputError
from graphstep.plain import to_plain
from graphstep.projects.opener import Opener
from graphstep.projects.project import Project
from graphstep.views import Budget, Example, Json


def run_graph(
    output: Output,
    project: Project,
    graph_id: str,
    job: Example,
    answers: Sequence[Json],
    budget: Budget,
    db: Path,
) -> int:
    """Run a graph, print how it ended, and return the exit status."""
    opener = Opener(project, db)
    with closing(opener.database), ExitStack() as resources:
        run = opener.start(resources, graph_id, job.input, job.context, job.config)
        _drive(run, list(answers), budget)
        result = _result(run)
        if output.as_json:
            output.json(result)
        else:
            for line in report(run.view(), result):
                output.line(line)
        return 1 if run.status == "failed" else 0


def _drive(run: Run, answers: list[Json], budget: Budget) -> None:
    given = 0
    while True:
        if run.status == "paused":
            run.resume(budget=_left(budget, run))
        if run.status != "interrupted" or given == len(answers):
            break
        batch = dict(zip((asked.id for asked in run.interrupts), answers[given:], strict=False))
        try:
            run.answer(batch)
        except InputError as error:
            raise InputError(f"{error} The run {run.id} still waits for its answer.") from None
        given += len(batch)
    if given < len(answers):
        click.echo(f"Note: the run used only {given} of {len(answers)} answers.", err=True)


def _left(budget: Budget, run: Run) -> Budget:
    """The budget is for the whole run, however many answers break it up."""
    return Budget(
        budget.nodes and max(0, budget.nodes - len(run.path)),
        budget.model_calls and max(0, budget.model_calls - run.view().model_calls),
    )


def _result(run: Run) -> Json:
    failure = run.error
    return {
        "run": run.id,
        "status": run.status,
        "path": list(run.path),
        "values": to_plain(run.values),
        "interrupts": [
            {"id": asked.id, "value": to_plain(asked.value)} for asked in run.interrupts
        ],
        "error": failure
        and {"type": failure.type, "message": failure.message, "node": failure.node},
    }
