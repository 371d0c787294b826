"""Driving a run with the answers from the command line, and printing how it ended."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import click

from graphstep.analysis.symptoms import Examiner, tool_callers
from graphstep.cli.output import Output
from graphstep.cli.report import document, report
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
    with at_this_terminal(), ExitStack() as resources:
        run = opener.start(resources, graph_id, job.input, job.context, job.config, model=model)
        drive(run, list(answers), budget)
        left = _left(budget, run)
        is_spent = 0 in (left.nodes, left.model_calls)
        return print_run(output, run, "it has spent its budget" if is_spent else "")


@contextmanager
def at_this_terminal() -> Iterator[None]:
    """Tell of a provider's waits on stderr, and let `breakpoint()` use the keyboard."""
    hear_waits(lambda seconds: click.echo(wait_notice(seconds), err=True))
    token = at_terminal.set(sys.stdin.isatty())
    try:
        yield
    finally:
        at_terminal.reset(token)


def print_run(output: Output, run: Run, reason: str = "") -> int:
    """Print where a run has come to rest, and return the exit status."""
    view, scrub = run.view(), run.reader.settings.secrets.scrub_state
    questions = tuple(replace(asked, value=scrub(asked.value)) for asked in view.questions)
    view = replace(view, reason=reason or view.reason, questions=questions)
    result = document(view, run.path, scrub(to_plain(run.values))) | _checks(run)
    if output.as_json:
        output.json(result)
    else:
        for line in report(view, result):
            output.line(line)
    return 1 if run.status == "failed" else 0


def drive(run: Run, answers: list[Json], budget: Budget) -> None:
    """Continue a run, and give it the answers in the order that it asks."""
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
