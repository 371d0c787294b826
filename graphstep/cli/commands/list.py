from __future__ import annotations

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.output import Output, printable
from graphstep.project.project import gallery, open_project


@click.command("list")
@click.argument("project", required=False)
@json_flag
@click.pass_obj
def command(output: Output, project: str | None) -> None:
    """List the graphs of PROJECT, or of the gallery. Runs none of their code."""
    cards = (open_project(project) if project else gallery()).cards
    if output.as_json:
        output.json([{"id": card.id, "title": card.title} for card in cards])
        return
    if not cards:
        click.echo(f"No graph was recognised. Name yours, as in {project}:graph.", err=True)
    width = max((len(card.id) for card in cards), default=0)
    for card in cards:
        about = card.summary if card.title == card.id else card.title
        name = click.style(printable(card.id), bold=True) + " " * (width - len(card.id))
        output.line(f"{name}  {printable(about)}".rstrip())
