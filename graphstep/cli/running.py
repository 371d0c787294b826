"""Driving a run with the answers from the command line, and printing how it ended."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import click

from graphstep.analysis.symptoms import Examiner, tool_callers
from graphstep.cli.output import Output
from graphstep.cli.report import report
from graphstep.engine.lines.pausing import at_terminal
from graphstep.engine.run import Run
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.waits import hear_waits, wait_notice
from graphstep.project.opener import Opener
from graphstep.views import Budget, Example, Json


def run_graph(
    output: Output,
    opener: Opener,
    graph_id: str,
    job: Example,
    answers: Sequence[Json],
    budget: Budget,
    model: ModelChoice | None = None,
) -> int:
    """Run a graph, print how it ended, and return the exit status."""
    hear_waits(lambda seconds: click.echo(wait_notice(seconds), err=True))
    with ExitStack() as resources:
        resources.callback(at_terminal.reset, at_terminal.set(sys.stdin.isatty()))
        run = opener.start(resources, graph_id, job.input, job.context, job.config, model=model)
        _drive(run, list(answers), budget)
        result = _result(run) | _checks(run)
        if output.as_json:
            output.json(result)
        else:
            view, left = run.view(), _left(budget, run)
            if 0 in (left.nodes, left.model_calls):
                view = replace(view, reason="it has spent its budget")
            for line in report(view, result):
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


def _checks(run: Run) -> Json:
    """What the Checks tab would show of the run, if anything."""
    examination = Examiner(tool_callers(run.reader.resources.graph)).examine(run, math.inf)
    fields = ("code", "severity", "message", "involves", "explanation", "before", "after")
    checks = [{name: getattr(each.check, name) for name in fields} for each in examination.symptoms]
    return {"checks": checks} if checks else {}


def _result(run: Run) -> Json:
    failure, scrub = run.error, run.reader.settings.secrets.scrub_state
    return {
        "run": run.id,
        "status": run.status,
        "path": list(run.path),
        "values": scrub(to_plain(run.values)),
        "interrupts": [
            {"id": asked.id, "value": scrub(to_plain(asked.value))} for asked in run.interrupts
        ],
        "error": failure
        and {"type": failure.type, "message": failure.message, "node": failure.node},
        "notices": list(run.view().notices),
    }
