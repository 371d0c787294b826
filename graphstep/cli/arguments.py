"""What the command line's words mean: a graph, and JSON."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from graphstep.errors import InputError, NotFoundError
from graphstep.limits import MAX_BYTES, parse_json, read_json
from graphstep.projects.project import Project, gallery, open_project
from graphstep.views import GraphCard, Json


def find_graph(reference: str) -> tuple[Project, GraphCard]:
    """A gallery id, `PROJECT:name`, or a project that has just one graph."""
    if any(card.id == reference for card in gallery().cards):
        return gallery(), gallery().card(reference)
    if os.path.exists(reference) or reference.endswith((".py", ".json")):
        project = open_project(reference)
        if len(project.cards) == 1:
            return project, project.cards[0]
        names = " or ".join(f"{reference}:{card.id}" for card in project.cards)
        raise NotFoundError(f"Say which graph, as in {names or f'{reference}:graph'}.")
    path, colon, name = reference.rpartition(":")
    project = open_project(path) if colon else gallery()
    return project, project.card(name)


def json_argument(text: str, option: str) -> Json:
    """JSON as typed, or from `@file`, or from standard input with `@-`."""
    if text == "@-":
        return parse_json(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input")
    if text.startswith("@"):
        return read_json(Path(text[1:]).expanduser())
    try:
        return parse_json(text, option)
    except InputError as error:
        if text.lstrip().startswith(("{", "[", '"')) or not text.strip():
            raise
        hint = "Text needs double quotes, as in '\"yes\"', and a file an @, as in @input.json."
        raise InputError(f"{error} {hint}") from None
