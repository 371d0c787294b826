"""Running an experiment from the command line, and printing its report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from graphstep.cli.output import Output, printable, progress_bar
from graphstep.errors import GraphstepError, InputError
from graphstep.features.experiments.cells import (
    AmbiguousNumberError,
    cases_for,
    field_names,
    match_columns,
)
from graphstep.features.experiments.judging import is_expected
from graphstep.features.experiments.numbers import MARKS
from graphstep.features.experiments.service import ExperimentService
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import (
    LETTERS,
    OFFLINE_CAUTION,
    Design,
    Estimate,
    Experiment,
    Query,
    Report,
    Share,
    Summary,
    Table,
)

_WIDEST = 44
_MOST_ROWS = 10


def table_for(
    service: ExperimentService, design: Design, name: str, content: bytes, decimal: str | None
) -> Table:
    graphs = [view for _, view in service.graphs(design)]
    mark = next((mark for mark, word in MARKS.items() if word == decimal), "")
    table = replace(read_table(name, content, field_names(graphs)), decimal=mark)
    try:
        for graph in graphs:
            cases_for(table, graph)
    except AmbiguousNumberError as error:
        raise InputError(f"{error} Add --decimal point or --decimal comma.") from None
    used = {place for graph in graphs for place in match_columns(table, graph)}
    unused = [
        f"The column `{column}` is no input of the graph."
        for place, column in enumerate(table.columns)
        if place not in used and not is_expected(column) and column != design.expected
    ]
    for note in (*table.notes, *unused):
        click.echo(printable(f"Note: {note}"), err=True)
    return table


def announce(output: Output, estimate: Estimate, *, yes: bool) -> None:
    if estimate.models and output.can_ask and not yes:
        output.agree(estimate.text, "Go on?")
    else:
        click.echo(printable(estimate.text), err=True)


def run(
    output: Output, service: ExperimentService, experiment: Experiment, out: Path | None
) -> int:
    """See an experiment to its end, print it, and return the exit status."""
    experiment = _follow(service, experiment)
    if experiment.problem:
        raise GraphstepError(
            f"After {experiment.done:,} runs: {experiment.problem}\n"
            "The Experiments page can run the rest."
        )
    query = Query(show="unfinished")
    report = service.report(experiment.id, query)
    if out:
        content = service.download(
            experiment.id, "csv" if out.suffix.lower() == ".csv" else "jsonl", query
        )
        try:
            out.write_bytes(content)
        except OSError as error:
            raise InputError(
                f"{out} cannot be written: {error.strerror}. The app has the experiment."
            ) from None
    if output.as_json:
        output.json(list(service.entries(experiment.id, query)))
    else:
        output.line(printable("\n".join(_lines(report))))
    statuses = {status for summary in report.summaries for status in summary.statuses}
    return 1 if statuses - {"finished", "interrupted"} else 0


def _follow(service: ExperimentService, experiment: Experiment) -> Experiment:
    try:
        with progress_bar(experiment.runs) as show:
            while experiment.state == "running":
                experiment = service.wait(experiment.id, 0.2)
                show(experiment.done)
    except KeyboardInterrupt:
        service.cancel(experiment.id)
        click.echo("Cancelled. The Experiments page has the runs so far.", err=True)
        raise
    return experiment


def _lines(report: Report) -> Iterator[str]:
    experiment, summaries = report.experiment, report.summaries
    yield (
        f"{experiment.table}: {experiment.done:,} runs of {experiment.rows:,} rows"
        f" in {experiment.seconds:,.1f} s\n"
    )
    measures = [_measures(report, summary) for summary in summaries]
    grid = [["", *(f"{LETTERS[n]}  {each.label}" for n, each in enumerate(summaries))]]
    grid += [[name, *(each[name] for each in measures)] for name in measures[0]]
    grid += [[], [f"by {report.field}"]]
    grid += [[f"  {each.value}", *(f"{runs:,}" for runs in each.runs)] for each in report.counts]
    if report.other_values:
        grid.append([f"  and {report.other_values:,} rarer values"])
    yield from _aligned(grid)
    if report.rows:
        yield f"\nRows that did not finish: {report.shown['unfinished']:,}"
    for row in report.rows[:_MOST_ROWS]:
        first = next(each for runs in row.results for each in runs if each.status != "finished")
        yield f"  line {row.line}: {first.error or 'It waits for an answer.'}"
    if report.offline:
        yield f"\n{OFFLINE_CAUTION}"


def _measures(report: Report, summary: Summary) -> dict[str, str]:
    finished = Share(summary.statuses.get("finished", 0), summary.runs)
    shares = {"finished": finished}
    if report.expected:
        shares[f"as {report.expected}"] = summary.agreement
    if report.experiment.design.repeat > 1:
        shares["stable rows"] = summary.stability
    tokens = f"{summary.input_tokens:,.0f} in, {summary.output_tokens:,.0f} out"
    return {
        **{name: f"{s.part:,} of {s.whole:,} ({s.percent})" for name, s in shares.items()},
        "model calls a run": f"{summary.model_calls:,.1f}",
        "tokens a run": "not reported" if summary.model_calls and not summary.tokens else tokens,
        "time a run": f"{summary.seconds * 1000:,.0f} ms",
    }


def _aligned(grid: list[list[str]]) -> Iterator[str]:
    def cut(cell: str) -> str:
        cell = cell.replace("\n", " ")
        return cell if len(cell) <= _WIDEST else f"{cell[: _WIDEST - 1]}…"

    widths = [max(len(cut(row[n])) for row in grid if n < len(row)) for n in range(len(grid[0]))]
    for row in grid:
        yield "   ".join(map(str.ljust, map(cut, row), widths)).rstrip()
