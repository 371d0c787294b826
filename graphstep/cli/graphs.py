"""Opening the GRAPH of a command in this process, which saves starting a worker."""

from __future__ import annotations

import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from graphstep.cli.arguments import standard_input
from graphstep.cli.output import Output
from graphstep.common.collector import freeze_gc
from graphstep.common.limits import read_json
from graphstep.errors import NotFoundError
from graphstep.project.environment import apply_env, model_environment
from graphstep.project.interpreter import (
    BOOT,
    boot_command,
    check_interpreter,
    interpreter,
    variables_for,
)
from graphstep.project.libraries import require_driver, require_langgraph
from graphstep.project.project import Project, gallery, open_project

if TYPE_CHECKING:
    from graphstep.compat.graphs import AnyGraph
    from graphstep.project.opener import Opener

_READERS = {
    "draft": "graphstep.cli.consent:draft_file_id",
    "stack": "graphstep.features.middleware.stacks.loading:stack_file_id",
}
"""Each keeps a file with the gallery's graphs, and returns its id there."""


@contextmanager
def open_graph(
    output: Output, reference: str, db: Path | str | None = None
) -> Iterator[tuple[Opener, str]]:
    """Enter a graph's project, and give its id. With no `db`, nothing is stored.

    The working directory changes, so read the other arguments first. LangGraph reads the
    project's variables as it is imported, so import it only inside the block.
    """
    made = made_with(Path(reference))
    project, name = (gallery(), str(Path(reference).absolute())) if made else _find(reference)
    with open_in(output, project, db) as opener:
        if made:
            name = pkgutil.resolve_name(_READERS[made])(opener.loader, Path(name))
        yield opener, name


@contextmanager
def open_in(output: Output, project: Project, db: Path | str | None) -> Iterator[Opener]:
    """Enter a project, as `open_graph` does."""
    _move_to(interpreter(project))
    output.reserve()
    if project.notice:
        print(project.notice, file=sys.stderr)
    environment = model_environment(project.file)
    require_langgraph()
    apply_env(project.manifest)
    require_driver(db)
    with freeze_gc():
        from graphstep.project.opener import Opener
        from graphstep.project.output import capture_output

    opener = Opener(project, db or Path(":memory:"), environment)
    capture_output()
    with closing(opener.database):
        yield opener


@contextmanager
def read_graph(output: Output, reference: str) -> Iterator[AnyGraph]:
    """A graph that will not be run."""
    with open_graph(output, reference) as (opener, graph_id):
        loaded = opener.loader.load(graph_id)
        with loaded.resources:
            yield loaded.graph


def made_with(file: Path) -> Literal["draft", "stack"] | None:
    """By its name, or else by its keys: a browser saves a second download as `a.graph (1).json`."""
    name = file.name.lower()
    if name.endswith((".graph.json", ".stack.json")):
        return "draft" if name.endswith(".graph.json") else "stack"
    document = read_json(file) if name.endswith(".json") and os.path.isfile(file) else None
    keys = document.keys() if isinstance(document, dict) and "graphs" not in document else ()
    return "draft" if "edges" in keys else "stack" if "layers" in keys else None


def _move_to(python: str) -> None:
    """If the project has a Python of its own, run the whole command again there, and exit."""
    if python == sys.executable or sys.argv[0] == str(BOOT):
        return
    check_interpreter(python)
    # Standard input may have been read already.
    given = standard_input() if any(word.endswith("@-") for word in sys.argv) else None
    # Other users can read a command line, and one of these words may hold a password.
    variables = variables_for(python) | {"GRAPHSTEP_COMMAND": json.dumps(sys.argv[1:])}
    sys.exit(
        subprocess.run(boot_command(python, "graphstep.cli"), input=given, env=variables).returncode
    )


def _find(reference: str) -> tuple[Project, str]:
    """A gallery id, `PROJECT:name`, or a project that has just one graph."""
    if any(card.id == reference for card in gallery().cards):
        return gallery(), reference
    if os.path.exists(reference) or reference.endswith((".py", ".json")):
        project = open_project(reference)
        if len(project.cards) == 1:
            return project, project.cards[0].id
        names = " or ".join(f"{reference}:{card.id}" for card in project.cards)
        raise NotFoundError(f"Say which graph, as in {names or f'{reference}:graph'}.")
    path, colon, name = reference.rpartition(":")
    project = open_project(path) if colon else gallery()
    return project, project.card(name).id
