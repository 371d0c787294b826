from __future__ import annotations

import click

from graphstep.cli.arguments import (
    answers_option,
    chosen_model,
    database_path,
    db_option,
    input_options,
    json_argument,
    json_flag,
    model_option,
    read_inputs,
    with_defaults,
)
from graphstep.cli.graphs import open_graph
from graphstep.cli.output import Output
from graphstep.views import Budget


@click.command("run")
@click.argument("graph")
@input_options
@answers_option
@model_option
@db_option
@click.option("--max-nodes", type=click.IntRange(1), metavar="N", help="Pause after N nodes.")
@click.option(
    "--max-model-calls", type=click.IntRange(1), metavar="N", help="Pause after N model calls."
)
@json_flag
@click.pass_obj
def command(
    output: Output,
    /,
    graph: str,
    answers: tuple[str, ...],
    model: str | None,
    db: str | None,
    max_nodes: int | None,
    max_model_calls: int | None,
    **inputs: str | None,
) -> int:
    """Run GRAPH to its end, or to a question. The run is kept, to open in the app."""
    given = read_inputs(inputs)
    values = [json_argument(answer, "--answer") for answer in answers]
    with open_graph(output, graph, database_path(db)) as (opener, graph_id):
        from graphstep.cli.running import run_graph

        job = with_defaults(given, opener.loader.card(graph_id))
        choice = chosen_model(model, opener.models.environment)
        budget = Budget(max_nodes, max_model_calls)
        return run_graph(output, opener, graph_id, job, values, budget, choice)
