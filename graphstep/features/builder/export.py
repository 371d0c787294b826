"""A draft as a project of its own: the source that ran, a `graph`, and a test of each example."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphstep.errors import InputError
from graphstep.features.builder import outcome, trust
from graphstep.features.builder.checks import require_finished
from graphstep.features.builder.loading import build_graph
from graphstep.features.builder.metering import TooMuchWork
from graphstep.features.builder.model import AskNode, Draft
from graphstep.features.builder.set_order import unsteady
from graphstep.features.builder.source import DOCSTRING, write_draft
from graphstep.features.builder.writing import Namespace, identifier
from graphstep.features.codegen.export import (
    LOCAL_MODULES,
    OFFLINE_MODEL,
    failing_example,
    project_files,
    supplied,
    unfit_example,
    write_model,
)
from graphstep.features.codegen.python import ANY, INDENT, Module, Name
from graphstep.models.offline import OfflineModel
from graphstep.views import END, START, Example

_BUILD = Name("build", "graph")
_MOST_ANSWERS, _MOST_BRANCHES = 8, 8

_Outcome = tuple[list[str], dict[str, Any], list[str]]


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
        for answers, result in _Trial(draft, example).outcomes():
            name = names.fresh(identifier(" ".join(["test", example.title, *answers]).lower()))
            request = f"request: dict[str, {module.name(ANY)}] = "
            module.add(
                f"def {name}() -> None:",
                module.statement("graph = ", building, depth=1),
                module.statement(request, example.input, depth=1),
                *_expectations(module, draft, answers, result),
            )
    return module


@dataclass
class _Trial:
    """Runs an example to its end, once for each choice of the questions that it meets."""

    draft: Draft
    example: Example
    tried: set[tuple[tuple[str, ...], str]] = field(default_factory=set)
    """Each answer that some run gives, with the choices that it is one of."""
    branches: int = 1

    def outcomes(self) -> Iterator[tuple[list[str], _Outcome]]:
        return self._from([], self._run([]))

    def _from(self, answers: list[str], result: _Outcome) -> Iterator[tuple[list[str], _Outcome]]:
        questions = result[2]
        is_waiting = len(answers) < min(len(questions), _MOST_ANSWERS)
        onward = list(self._onward(answers, questions[-1])) if is_waiting else []
        if not onward:
            yield answers, result
        for each in onward:
            yield from self._from(*each)

    def _onward(self, answers: list[str], question: str) -> Iterator[tuple[list[str], _Outcome]]:
        if choices := _choices(self.draft, question):
            new = [each for each in choices if (choices, each) not in self.tried]
            # The choice that this run has made least is the likeliest way out of a loop.
            picked = new[: 1 + _MOST_BRANCHES - self.branches] or [min(choices, key=answers.count)]
            self.tried |= {(choices, each) for each in picked}
            self.branches += len(picked) - 1
            yield from (([*answers, each], self._run([*answers, each])) for each in picked)
            return
        # These answers are our own guesses, so a failure on one is no fault of the draft.
        for guess in (
            ("approve", "reject") if question.startswith(outcome.APPROVAL) else ("yes", "1")
        ):
            try:
                result = self._run([*answers, guess])
            except InputError:
                continue
            yield [*answers, guess], result
            return

    def _run(self, answers: list[str]) -> _Outcome:
        graph = build_graph(self.draft, lambda cheap: OfflineModel())
        try:
            return outcome.run(graph, self.example.input, answers)
        except TooMuchWork as error:  # The export has no limit, so its test would never end.
            raise unfit_example(self.example.title, str(error)) from None
        except Exception as error:
            when = f" once it is answered “{answers[-1]}”" if answers else ""
            mend = "Mend the draft or the example"
            if not self.draft.examples:
                mend = "Its inputs are empty: add an example of your own, or mend the draft"
            raise failing_example(self.example.title, error, mend, when) from None


def _asking(draft: Draft) -> Iterator[tuple[AskNode, tuple[str, ...]]]:
    """Each node that asks, in subgraphs too, with its choices."""
    for node in draft.nodes:
        if isinstance(node, AskNode):
            is_yes_or_no = draft.field_named[node.into].type == "boolean"
            yield node, ("yes", "no") if is_yes_or_no else tuple(node.choices)
        elif inner := vars(node).get("draft"):
            yield from _asking(inner)


def _choices(draft: Draft, question: str) -> tuple[str, ...]:
    offered = (choices for _, choices in _asking(draft) if choices)
    return next((e for e in offered if question.endswith(f" Answer {' or '.join(e)}.")), ())


def _expectations(module: Module, draft: Draft, answers: list[str], result: _Outcome) -> list[str]:
    visited, state, questions = result
    given = {"answers": answers} if answers else {}
    running = Name("run")(Name("graph"), Name("request"), **given)
    varying, is_path = unsteady(draft)
    if is_path:  # No test could say what to expect.
        raise InputError(
            "The draft cannot be exported: a rule depends on the order of a set, which differs"
            " from run to run. Put `sorted(…)` round the set, or write a list."
        )
    lines = [
        module.statement("visited, state, questions = ", running, depth=1),
        module.statement("assert visited == ", visited, depth=1),
    ]
    for name in sorted(varying & state.keys()):
        lines.append(module.statement("del state", [name], "  # It depends on a set's order.", 1))
    steady = {name: value for name, value in state.items() if name not in varying}
    lines.append(module.statement("assert state == ", steady, depth=1))
    inner = (each for _, node in draft.walk() if (each := vars(node).get("draft")))
    if questions and (varying or any(unsteady(each)[0] for each in inner)):
        return [*lines, module.statement("assert len(questions) == ", len(questions), depth=1)]
    return [*lines, module.statement("assert questions == ", questions, depth=1)]
