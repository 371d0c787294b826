from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count

import click

from graphstep.cli.arguments import (
    answers_option,
    input_options,
    json_argument,
    json_flag,
    read_inputs,
    with_defaults,
)
from graphstep.cli.graphs import open_graph
from graphstep.cli.output import Output, printable, progress_bar
from graphstep.common.findings import Scenario
from graphstep.common.phrases import short_name
from graphstep.errors import InputError
from graphstep.features.middleware.views import Estimate, Exploration


@click.command("orders")
@click.argument("graph")
@input_options
@answers_option
@click.option("--agent", metavar="NODE", help="Which agent, if the graph has several.")
@click.option("--swaps", is_flag=True, help="Only swap two layers at a time.")
@click.option("--yes", is_flag=True, help="Run your own agent's real tools without asking.")
@json_flag
@click.pass_obj
def command(
    output: Output,
    /,
    graph: str,
    answers: tuple[str, ...],
    agent: str | None,
    swaps: bool,
    yes: bool,
    **inputs: str | None,
) -> None:
    """Run GRAPH under every order of its middleware, and say which pairs matter."""
    given = read_inputs(inputs)
    values = tuple(json_argument(answer, "--answer") for answer in answers)
    with open_graph(output, graph) as (opener, graph_id), ExitStack() as resources:
        from graphstep.features.middleware.explorer import Explorer
        from graphstep.features.middleware.operations import planned

        job = with_defaults(given, opener.loader.card(graph_id))
        scenario = Scenario(job.input or None, (), values, job.context, job.config)
        plan, scenario = planned(opener.loader, resources, graph_id, agent, scenario)
        if not job.input or ("input" not in given and plan.agent.alone):
            raise InputError(
                f"{plan.estimate().text} Give the agent an input, as in"
                """ --input '{"messages": [{"role": "user", "content": "Hello"}]}'."""
            )
        _agree(output, plan.estimate(), swaps=swaps, yes=yes)
        explorer, done = Explorer(plan, scenario, swaps), count(1)
        with progress_bar(explorer.view().runs) as show:
            result = explorer.run(lambda: show(next(done)))
    if output.as_json:
        output.json(_document(result))
    else:
        output.line(printable("\n".join(_lines(result))))


def _agree(output: Output, estimate: Estimate, *, swaps: bool, yes: bool) -> None:
    if estimate.runs is None and not swaps:
        raise InputError(f"{estimate.text} Add --swaps to do that.")
    if estimate.real and not yes:
        times = f"it {estimate.swap_runs if swaps else estimate.runs:,} times"
        output.agree(estimate.text, f"Run {times}?", unasked=f"Add --yes to run {times}.")


def _document(result: Exploration) -> dict[str, object]:
    outcomes = [
        {"count": outcome.count, "example": list(outcome.example), "summary": outcome.summary}
        for outcome in result.outcomes
    ]
    pairs = [
        {"layers": [pair.first, pair.second], "matters": pair.matters, "summary": pair.text}
        for pair in result.pairs
    ]
    more = {"pairs": pairs, "swaps": result.swaps, "note": result.note}
    return {"orders": result.orders, "runs": result.runs, "outcomes": outcomes, **more}


def _lines(result: Exploration) -> Iterator[str]:
    yield result.note
    for outcome in result.outcomes:
        yield f"\n{outcome.count:>7,}  {outcome.summary}"
        example = ", ".join(map(short_name, outcome.example)) or "no layers"
        yield f"         {'as it is now' if outcome.current else 'such as'}: {example}"
    if matter := [pair for pair in result.pairs if pair.matters]:
        yield "\nPairs that matter:"
        yield from (f"  {pair.text}" for pair in matter)
    if others := [pair for pair in result.pairs if not pair.matters]:
        yield "\nPairs that made no difference in this scenario:"
        yield from (f"  {short_name(p.first)} and {short_name(p.second)}" for p in others)
    if result.reused:
        yield f"\nRecorded replies answered {result.reused:,} of the model calls."
