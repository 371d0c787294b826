from __future__ import annotations

import tempfile
from contextlib import closing
from pathlib import Path

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.output import Output, printable
from graphstep.errors import GraphstepError, NotFoundError
from graphstep.features.lessons.format import FOLDER, Lesson, label
from graphstep.features.lessons.player import Player, Tutor
from graphstep.project.project import gallery, open_project
from graphstep.worker.api import Workspace
from graphstep.worker.client import connect


@click.command("lessons")
@click.argument("project", required=False)
@json_flag
@click.pass_obj
def command(output: Output, project: str | None) -> int:
    """Play the lessons of PROJECT, or of the gallery, and say where a run disagrees."""
    opened = open_project(project) if project else gallery()
    output.reserve()
    results = []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(connect(opened, Path(folder, "runs.sqlite"))) as workspace,
    ):
        if not (lessons := workspace.service(Tutor).lessons()):
            raise NotFoundError(f"There is no lesson in {opened.file.parent / FOLDER}.")
        for lesson in lessons:
            problem = _play(workspace, lesson)
            results.append({"graph": lesson.graph, "title": lesson.title, "problem": problem})
            if not output.as_json:
                line = (
                    f"{'FAILED' if problem else 'ok    '} {lesson.graph}: {problem or lesson.title}"
                )
                output.line(printable(line))
    if output.as_json:
        output.json(results)
    return int(any(result["problem"] for result in results))


def _play(workspace: Workspace, lesson: Lesson) -> str | None:
    try:
        player = Player(workspace, lesson)
        while True:
            stop = player.stop
            outcome = player.guess(stop.expect).outcome
            if outcome != stop.expect:
                gave = "none of its choices" if outcome is None else label(stop.choices[outcome])
                return f"{stop.place} expects {label(stop.choices[stop.expect])}, but got {gave}."
            if player.is_last:
                return None
            player.advance()
    except GraphstepError as error:
        return str(error)
