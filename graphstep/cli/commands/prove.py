from __future__ import annotations

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.graphs import read_graph
from graphstep.cli.output import Output, printable
from graphstep.views import END

_VERDICTS = {True: "Holds.", False: "Does not hold.", None: "Unknown."}


@click.command("prove")
@click.argument("graph")
@click.option("--through", metavar="NAME", required=True, help="The node or tool to be passed.")
@click.option("--to", metavar="NAME", default=END, help="A node or tool. Default: the end.")
@json_flag
@click.pass_obj
def command(output: Output, graph: str, through: str, to: str) -> int:
    """Say whether every path in GRAPH passes through a node."""
    with read_graph(output, graph) as compiled:
        from graphstep.structure.proofs import prove

        proof = prove(compiled, through, to)
    if output.as_json:
        output.json({"holds": proof.holds, "bypass": proof.bypass, "message": proof.message})
    else:
        output.line(printable(f"{_VERDICTS[proof.holds]} {proof.message}"))
        if proof.bypass:
            output.line(printable(" -> ".join(proof.bypass)))
    return 0 if proof.holds else 1
