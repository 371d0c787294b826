from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from graphstep.cli.arguments import (
    JSON_OR_FILE,
    chosen_model,
    database_path,
    db_option,
    json_argument,
    json_flag,
    model_option,
)
from graphstep.cli.graphs import open_graph
from graphstep.cli.output import Output
from graphstep.common.limits import MAX_BYTES
from graphstep.errors import InputError
from graphstep.features.experiments.views import RANGES, Design, Variant

_NUMBERS = {
    "repeat": "Runs of each row.",
    "at_once": "Runs at the same time.",
    "max_nodes": "Pause a run after N nodes.",
    "max_model_calls": "Pause a run after N model calls.",
    "max_seconds": "Stop a run after N seconds.",
}
_DOWNLOADS = (".csv", ".jsonl")


def _number_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, text in reversed(_NUMBERS.items()):
        function = click.option(
            f"--{name.replace('_', '-')}",
            type=click.IntRange(*RANGES[name]),
            default=getattr(Design, name),
            show_default=True,
            metavar="N",
            help=text,
        )(function)
    return function


@click.command("batch")
@click.argument("graph")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--context", metavar=JSON_OR_FILE, help="The context of each run.")
@click.option("--config", metavar=JSON_OR_FILE, help='Such as {"recursion_limit": 10}.')
@click.option("--against", metavar="ID", help="A second graph, of the same project.")
@click.option("--against-context", metavar=JSON_OR_FILE, help="The context of the second variant.")
@click.option("--by", metavar="FIELD", default="", help="The output field to count by.")
@click.option("--expected", metavar="COLUMN", default="", help="What that field should be.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="FILE's decimal mark.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, resolve_path=True, path_type=Path),
    help="Save every run, as .csv or .jsonl.",
)
@_number_options
@model_option
@db_option
@click.option("--yes", is_flag=True, help="Use a paid model without asking.")
@json_flag
@click.pass_obj
def command(output: Output, /, graph: str, file: Path, out: Path | None, **given: Any) -> int:
    """Run GRAPH on each row of FILE: CSV, TSV, JSON Lines or xlsx. The app shows it too."""
    content = _read(file)
    _check_out(out, file)
    context, config, other_context = (
        None if given[name] is None else json_argument(given[name], f"--{name.replace('_', '-')}")
        for name in ("context", "config", "against_context")
    )
    with open_graph(output, graph, database_path(given["db"])) as (opener, graph_id):
        from graphstep.cli import batching
        from graphstep.features.experiments.service import ExperimentService

        variants = [Variant(graph_id, context, config)]
        if given["against"] or other_context is not None:
            variants.append(Variant(given["against"] or graph_id, other_context, config))
        numbers = {name: given[name] for name in _NUMBERS}
        design = Design(tuple(variants), field=given["by"], expected=given["expected"], **numbers)
        model = chosen_model(given["model"], opener.models.environment)
        service = ExperimentService(opener)
        table = batching.table_for(service, design, file.name, content, given["decimal"])
        estimate = service.estimate(design, len(table.rows), model)
        batching.announce(output, estimate, yes=given["yes"])
        return batching.run(output, service, service.start(design, table, model), out)


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None


def _check_out(out: Path | None, file: Path) -> None:
    """Before the runs, which may be long and dear."""
    if out is None:
        return
    if out.suffix.lower() not in _DOWNLOADS:
        raise InputError(f"--out should end in {' or '.join(_DOWNLOADS)}.")
    if not out.parent.is_dir():
        raise InputError(f"--out is in {out.parent}, which is no folder.")
    if out.exists() and out.samefile(file):
        raise InputError("--out would overwrite the table of inputs.")
