"""A draft as a project of its own: the source that ran, a `graph`, and a test of each example."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from graphstep.errors import InputError
from graphstep.features.builder import outcome, trust
from graphstep.features.builder.checks import require_finished
from graphstep.features.builder.loading import build_graph
from graphstep.features.builder.metering import TooMuchWork
from graphstep.features.builder.model import Draft
from graphstep.features.builder.source import DOCSTRING, write_draft
from graphstep.features.builder.writing import Namespace, identifier
from graphstep.features.codegen.export import (
    LOCAL_MODULES,
    OFFLINE_MODEL,
    expecting_failure,
    project_files,
    supplied,
    write_model,
)
from graphstep.features.codegen.python import ANY, INDENT, Module, Name
from graphstep.models.offline import OfflineModel
from graphstep.views import END, START

_BUILD = Name("build", "graph")


def export_draft(draft: Draft, *, server: bool = False) -> dict[str, str]:
    """The files of the export, by path."""
    require_finished(draft)
    trust.require_accepted(draft)
    graph = Module(DOCSTRING, local=LOCAL_MODULES)
    needs = write_draft(graph, draft).needs
    model = write_model(graph)() if "model" in needs else None
    graph.add(graph.statement("graph = ", _building(Name("build"), needs, model)))
    return project_files(
        graph, _test(draft, needs), draft.card("").examples[0].input, server=server
    )


def _building(build: Name, needs: Sequence[str], model: object) -> object:
    return build(*(supplied(name, model) for name in needs))


def _test(draft: Draft, needs: Sequence[str]) -> Module:
    """A test that the graph goes on doing what it does now, on the offline model."""
    module = Module("What the graph does with its examples.", local=LOCAL_MODULES)
    building = _building(_BUILD, needs, OFFLINE_MODEL())
    # Neither exporting nor testing may run what reaches outside the graph.
    examples = () if trust.risks(draft) else draft.card("").examples
    if examples:
        module.include(inspect.getsource(outcome))
    module.add(
        "def test_its_nodes() -> None:",
        module.statement("graph = ", building, depth=1),
        module.statement("expected = ", sorted(draft.node_named), depth=1),
        f'{INDENT}assert sorted(graph.nodes.keys() - {{"{START}", "{END}"}}) == expected',
    )
    names = Namespace(module, {"test_its_nodes"})
    for example in examples:
        name = names.fresh(identifier(f"test {example.title.lower()}"))
        module.add(
            f"def {name}() -> None:",
            module.statement("graph = ", building, depth=1),
            module.statement(f"request: dict[str, {module.name(ANY)}] = ", example.input, depth=1),
            *_expectations(module, draft, example.title, example.input),
        )
    return module


def _expectations(module: Module, draft: Draft, title: str, request: Any) -> list[str]:
    running = Name("run")(Name("graph"), Name("request"))
    graph = build_graph(draft, lambda cheap: OfflineModel())
    try:
        visited, state, questions = outcome.run(graph, request)
    except TooMuchWork as error:  # The export has no limit, so its test would never end.
        raise InputError(f"The example “{title}” cannot be exported. {error}") from None
    except Exception as error:
        return expecting_failure(module, running, error)
    return [
        module.statement("visited, state, questions = ", running, depth=1),
        module.statement("assert visited == ", visited, depth=1),
        module.statement("assert state == ", state, depth=1),
        module.statement("assert questions == ", questions, depth=1),
    ]
