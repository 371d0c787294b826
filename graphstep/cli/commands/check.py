from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.graphs import made_with, read_graph
from graphstep.cli.output import Output, printable
from graphstep.common.findings import Check
from graphstep.common.limits import read_json
from graphstep.common.phrases import counted
from graphstep.views import Json

_WIDTH = 96


@click.command("check")
@click.argument("graph")
@json_flag
@click.pass_obj
def command(output: Output, graph: str) -> int:
    """Look for mistakes in GRAPH and its middleware, without running it.

    The exit status is 1 if there is a finding. Advice does not count.
    """
    draft = read_json(Path(graph)) if made_with(Path(graph)) == "draft" else None
    with read_graph(output, graph) as compiled:
        from graphstep.features.middleware.operations import checks_of, fixed_listings

        checks = [*(_draft_checks(draft) if draft else ()), *checks_of(compiled)]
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


def _draft_checks(document: Json) -> Iterator[Check]:
    """What the Builder page lists for a draft that can be started."""
    from graphstep.features.builder.checks import flaws
    from graphstep.features.builder.model import read_draft

    for flaw in flaws(read_draft(document)):
        node = f" (`{flaw.node}`)" if flaw.node else ""
        fix = f" Fix: {flaw.fix.label}." if flaw.fix else ""
        yield Check(
            "draft",
            "finding" if flaw.fails else "advice",
            f"{flaw.place}{node}: {flaw.message}{fix}",
            tuple(filter(None, (flaw.node, flaw.target))),
        )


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
