"""The command line's work on runs, for Python: `graphstep.trace`, `compare`, `save` and `load`."""

from __future__ import annotations

import os
from pathlib import Path

from graphstep.analysis import comparison
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.parting_text import difference_of
from graphstep.analysis.trace.printing import trace_json
from graphstep.analysis.trace.tree import read_trace
from graphstep.common.files import replacing
from graphstep.engine.debugger import Debugger
from graphstep.engine.run import Run
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.views import Json


def trace(run: Run) -> list[Json]:
    """The run's turns, each a tree of its tasks, model calls and tool calls."""
    return trace_json(read_trace(run.reader.resources.database, run.id))


def compare(first: Run, second: Run) -> dict[str, Json] | None:
    """Where two runs first differ, as `step`, `node`, `kind` and `diff`; None if they do not."""
    return difference_of(comparison.compare(Inspector(first), Inspector(second)))


def save(run: Run, file: str | os.PathLike[str]) -> None:
    """Write a run, with its forks, to a run file."""
    with replacing(Path(file)) as new:
        new.write_bytes(export_run(run.reader.resources, run.id))


def load(debugger: Debugger, file: str | os.PathLike[str]) -> Run:
    """Add the runs of a run file to a debugger's, and open the one that was saved."""
    own = debugger.resources
    card = import_run(own.database, own.project, Path(file).read_bytes(), lambda _: own.graph)
    return debugger.open(card.id)
