from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphstep.cli.arguments import (
    JSON_OR_FILE,
    chosen_model,
    json_argument,
    json_flag,
    model_option,
)
from graphstep.cli.graphs import open_graph
from graphstep.cli.output import Output, printable
from graphstep.common.phrases import counted
from graphstep.errors import InputError

if TYPE_CHECKING:
    from graphstep.project.regression.case import Case
    from graphstep.project.regression.differences import Difference


@click.command("replay")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("graph")
@click.option(
    "--ignore", metavar="PATTERN", multiple=True, help="A regular expression for text to overlook."
)
@click.option("--update", is_flag=True, help="Record FILE afresh. Models and tools really run.")
@click.option(
    "--ask",
    "times",
    type=click.IntRange(1),
    metavar="N",
    help="Ask the real model N times, with recorded tools, and report how often the run holds.",
)
@model_option
@click.option("--secrets", metavar=JSON_OR_FILE, help="The values that FILE was saved without.")
@json_flag
@click.pass_obj
def command(
    output: Output,
    /,
    file: Path,
    graph: str,
    ignore: tuple[str, ...],
    update: bool,
    times: int | None,
    model: str | None,
    secrets: str | None,
) -> int:
    """Run today's GRAPH on the saved run in FILE, with its recorded replies and tool results.

    The status is 1 at the first request, tool call, route or output that differs.
    """
    if update and times:
        raise click.UsageError("Give --update or --ask, not both.")
    if model and not (update or times):
        raise click.UsageError("A replay asks no model. --model goes with --update or --ask.")
    file, given = file.expanduser().absolute(), json_argument(secrets or "{}", "--secrets")
    if not isinstance(given, dict) or not all(isinstance(each, str) for each in given.values()):
        raise InputError('--secrets should be an object of texts, as in {"context.key": "…"}.')
    with open_graph(output, graph) as (opener, graph_id):
        from graphstep.models.providers.running import RunModel, using_model
        from graphstep.project.regression.checking import case_in, first_difference, read_run_file

        content, environment = read_run_file(file), opener.models.environment

        @contextmanager
        def opening() -> Iterator[Case]:
            with case_in(opener.loader, graph_id, content) as case:
                case.settings.supply(given)
                yield case

        if not (update or times):
            return _report(output, first_difference(opening, ignore))
        chosen = RunModel(chosen_model(model, environment), environment)
        chosen.prepare()
        with using_model(chosen), opening() as case:
            case.settings.secrets.add([chosen.key, *environment.secrets()])
            if model is None:
                _require_model_choice(case)
            return _ask(output, case, times, ignore) if times else _update(output, case, file)


def _require_model_choice(case: Case) -> None:
    """The offline model must not silently take the place of the real one that was recorded."""
    from graphstep.project.run_models import follows_choice

    names = {call["model"] for call in case.calls.models}
    if follows_choice(case.graph) and any(not name.startswith("offline") for name in names):
        raise InputError(f"This run was recorded with {min(names)}. Name a model with --model.")


def _report(output: Output, difference: Difference | None) -> int:
    if output.as_json:
        output.json({"same": not difference, "difference": difference and asdict(difference)})
    elif difference:
        output.line(printable(str(difference)))
        output.line("\nIf that is meant, record the run afresh with --update.")
    else:
        output.line("The same: every request, tool call, route and output is as recorded.")
    return 1 if difference else 0


def _update(output: Output, case: Case, file: Path) -> int:
    from graphstep.project.regression.updating import record_afresh

    summary = record_afresh(case, file)
    if output.as_json:
        output.json({"same": True, "difference": None, "updated": str(file)})
    else:
        output.line(printable(summary))
    return 0


def _ask(output: Output, case: Case, times: int, ignore: tuple[str, ...]) -> int:
    from graphstep.project.regression.sampling import most_calls, sample

    calls = counted(times * len(case.calls.models), "model call")
    click.echo(f"Making about {calls}, and at most {times * most_calls(case):,}.", err=True)
    report = sample(case, times, ignore)
    first = next(filter(None, (trial.difference for trial in report.trials)), None)
    is_same = report.same_path == report.same_outcome == times
    if output.as_json:
        counts = {"times": times, "path": report.same_path, "outcome": report.same_outcome}
        output.json({"same": is_same, "difference": first and asdict(first), **counts})
    else:
        output.line(printable(str(report)))
    return 0 if is_same else 1
