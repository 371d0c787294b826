from __future__ import annotations

import textwrap
from collections.abc import Iterator

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.graphs import read_graph
from graphstep.cli.output import Output, printable
from graphstep.common.findings import Check
from graphstep.common.phrases import counted

_WIDTH = 96


@click.command("check")
@click.argument("graph")
@json_flag
@click.pass_obj
def command(output: Output, graph: str) -> int:
    """Look for mistakes in GRAPH and its middleware, without running it.

    The exit status is 1 if there is a finding. Advice does not count.
    """
    with read_graph(output, graph) as compiled:
        from graphstep.features.middleware.operations import checks_of, fixed_listings

        checks = checks_of(compiled)
        listings = {} if output.as_json else fixed_listings(compiled)
    findings = sum(check.severity == "finding" for check in checks)
    if output.as_json:
        output.json([_document(check) for check in checks])
        return int(findings > 0)
    for check in checks:
        output.line("\n".join(_lines(check)) + "\n")
    for place, text in listings.items():
        output.line(printable(f"{_where(place)}With the findings fixed:\n\n{text}\n"))
    output.line(f"{counted(findings, 'finding')}, {len(checks) - findings} advice.")
    return int(findings > 0)


def _where(place: str) -> str:
    return f"In the agent at `{place}`: " if place else ""


def _document(check: Check) -> dict[str, object]:
    return {
        "code": check.code,
        "severity": check.severity,
        "message": _where(check.agent) + check.message,
        "involves": list(check.involves),
    }


def _lines(check: Check) -> Iterator[str]:
    colour = "red" if check.severity == "finding" else "yellow"
    yield click.style(f"{check.severity} {check.code}", fg=colour, bold=True)
    fix = f"Fix: {check.fix.text}" if check.fix else ""
    for text in filter(None, (_where(check.agent) + check.message, check.explanation, fix)):
        yield textwrap.indent(textwrap.fill(printable(text), _WIDTH), "  ")
