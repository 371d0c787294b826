"""A saved run as a test of today's code."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphstep.errors import InputError
from graphstep.project.regression.case import Case, open_case
from graphstep.project.regression.checking import case_in, first_difference, read_run_file
from graphstep.project.regression.likeness import Ignored
from graphstep.project.regression.sampling import Report, sample
from graphstep.project.regression.updating import record_afresh
from graphstep.testing.projects import entered

Graph: TypeAlias = Pregel[Any, Any, Any, Any] | StateGraph[Any, Any, Any, Any] | str


def replay(
    graph: Graph,
    file: str | os.PathLike[str],
    *,
    ignore: Ignored = (),
    project: str | Path | None = None,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
    update: bool = False,
) -> None:
    """Run today's graph from a saved run's inputs and answers, and fail at the first difference.

    Models and tools give what was recorded, and a call that was not recorded is a difference.
    `graph` is a graph, or its id in `project`, by default the gallery. `ignore` has regular
    expressions for text that does not count. `config` and `context` replace the stored ones,
    which lack secrets and live objects. With `update`, models and tools really run, and the new
    run takes the file's place.
    """
    __tracebackhide__ = True
    path = Path(file).absolute()
    opening = partial(_opened, graph, path, project, config, context)
    if update:
        with opening() as case:
            record_afresh(case, path)
    elif difference := first_difference(opening, ignore):
        raise AssertionError(str(difference))


def ask_afresh(
    graph: Graph,
    file: str | os.PathLike[str],
    times: int = 5,
    *,
    check: Callable[[Any], object] | None = None,
    ignore: Ignored = (),
    project: str | Path | None = None,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
) -> Report:
    """Run a saved run so many times with the real model and the recorded tools.

    The report counts how often the path held, and how often the outcome did. `check` is given
    each output, and says whether it is good. The other arguments are those of `replay`.
    """
    with _opened(graph, Path(file).absolute(), project, config, context) as case:
        return sample(case, times, ignore, check)


@contextmanager
def _opened(
    graph: Graph,
    file: Path,
    project: str | Path | None,
    config: Mapping[str, Any] | None,
    context: Any,
) -> Iterator[Case]:
    content = read_run_file(file)
    graph = graph.compile() if isinstance(graph, StateGraph) else graph
    with ExitStack() as held:
        if isinstance(graph, str):
            case = held.enter_context(case_in(held.enter_context(entered(project)), graph, content))
        elif isinstance(graph, Pregel):
            case = held.enter_context(open_case(content, graph))
        else:
            raise InputError(f"Give a graph or its id first, not a {type(graph).__name__}.")
        case.settings.replace(config, context)
        yield case
