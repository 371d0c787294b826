"""Values of a type that does not suit their field, or what is done with them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import Expression, ExpressionError, parse
from graphstep.features.builder.field_checks import Names, retyping
from graphstep.features.builder.model import (
    Draft,
    Node,
    PythonNode,
    SetNode,
    StateField,
    SubgraphNode,
)
from graphstep.features.builder.python_usage import python_usage
from graphstep.features.builder.value_types import (
    SAMPLES,
    UNKNOWN,
    Samples,
    Typing,
    fits,
    kind_for,
    kind_of,
)
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.features.codegen.python import quoted

_MOST_FIXES, _MOST_SUSPECTS = 20, 6


class Types:
    def __init__(self, draft: Draft, names: Names) -> None:
        self._draft, self._names, self._fixes = draft, names, 0
        self._samples = {field.name: [_sample(draft, field)] for field in draft.fields}

    def findings(self) -> Iterator[Flaw]:
        draft = self._draft
        for index, edge in enumerate(draft.edges):
            for key, text in (("when", edge.when), ("each", edge.each)):
                with suppress(ExpressionError):
                    typing, expression = Typing(self._samples), parse(text)
                    samples = typing.of(expression.tree)
                    if key == "each":
                        typing.items(samples)
                    for flaw in self._problems(f"edges.{index}.{key}", typing, expression):
                        yield replace(flaw, node=edge.source, target=edge.target)
        for index, node in enumerate(draft.nodes):
            for flaw in self._of_node(node):
                yield replace(flaw, place=f"nodes.{index}.{flaw.place}", node=node.name)
        for index, example in enumerate(draft.examples):
            for name, value in example.input.items():
                if (field := draft.field_named.get(name)) and not _takes(field, value):
                    message = (
                        f"The example “{example.title}” gives {kind_of(value)}, and `{name}` holds"
                        f" {field.type}."
                    )
                    yield finding(f"examples.{index}.title", message)

    def _of_node(self, node: Node) -> Iterator[Flaw]:
        known = self._samples | self._sent_item(node)
        match node:
            case SetNode(sets=sets):
                for index, each in enumerate(sets):
                    with suppress(ExpressionError):
                        place, typing = f"sets.{index}.value", Typing(known)
                        samples = typing.of((expression := parse(each.value)).tree)
                        problems = list(self._problems(place, typing, expression))
                        yield from problems or self._setting(place, each.field, samples)
            case PythonNode(code=code):
                yield from self._python(code, known)
            case SubgraphNode(draft=inner) if inner:
                for field in inner.inputs:
                    for sample in known.get(field.name, ()):
                        if not _takes(field, sample):
                            message = (
                                f"“{inner.title}” needs {field.type} as `{field.name}`, and gets"
                                f" {kind_of(sample)}."
                            )
                            is_ours = field.name in self._samples
                            fix = retyping(field.name, field.type) if is_ours else None
                            yield finding("draft", message, fix=fix)
                for name in usage.written(self._draft, node).values():
                    yield from self._setting("draft", name, [SAMPLES[inner.field_named[name].type]])

    def _sent_item(self, node: Node) -> dict[str, Samples]:
        items: dict[str, Samples] = {}
        typing = Typing(self._samples)
        for edge in self._draft.entering[node.name]:
            with suppress(ExpressionError):
                sent = typing.items(typing.of(parse(edge.each).tree))
                items[edge.item] = items.get(edge.item, []) + sent
        return items

    def _python(self, code: str, known: dict[str, Samples]) -> Iterator[Flaw]:
        used, draft = python_usage(code), self._draft
        is_task = known.keys() != self._samples.keys()
        for name in used.keys:
            if name not in known:
                message = f"There is no field `{name}` to read."
                yield finding("code", message, fix=self._names.adding_input(name))
            elif draft.state != "typeddict" and not is_task:
                fix = Fix("Use a TypedDict", "change", ("state", "typeddict"))
                yield finding("code", f"This state is a class: write `state.{name}`.", fix=fix)
        for name in used.assigned:
            message = f"Assigning to `{name}` in `state` changes nothing. Return it instead:"
            yield finding("code", f"{message} `return {{{quoted(name)}: …}}`.")
        for name, value in used.returned:
            samples: Samples = []
            # A bare name is a variable here, and no field.
            with suppress(ExpressionError):
                samples = Typing({}).of(parse(value).tree)
            if name in draft.field_named:
                yield from self._setting("code", name, samples)
            else:
                fix = Fix(f"Add `{name}`", "add_field", (name, kind_for(samples) or "text", False))
                message = f"This returns `{name}`, which is no field, so LangGraph drops it."
                yield finding("code", f"{message} {self._names.guess(name)}".strip(), fix=fix)

    def _setting(self, place: str, name: str, samples: Samples) -> Iterator[Flaw]:
        field = self._draft.field_named.get(name)
        wrong = [each for each in samples if field and not _takes(field, each)]
        if field and wrong:
            wants_list = fits([], field.type) and fits([wrong[0]], field.type)
            hint = " Put one item in square brackets." if wants_list else ""
            if isinstance(wrong[0], set):
                hint = " Make a list of it with `sorted(…)`."
            message = f"This gives {kind_of(wrong[0])}, and `{name}` holds {field.type}.{hint}"
            kind = kind_for(samples)
            yield finding(place, message, fix=retyping(name, kind) if kind else None)

    def _problems(self, place: str, typing: Typing, expression: Expression) -> Iterator[Flaw]:
        for problem in typing.problems[:1]:
            read = [*filter(None, map(self._draft.field_named.get, expression.reads))]
            fields = [e for e in read[:_MOST_SUSPECTS] if _causes(e, problem, typing, expression)]
            fields = fields or read
            held = ", and ".join(f"`{field.name}` holds {field.type}" for field in fields[:2])
            fix = self._fix(fields)
            hint = "`float(…)` makes a number of text, and `str(…)` text of anything."
            if "boolean" in problem:
                hint = "Yes and no are written `True` and `False`."
            hint = "" if fix else hint
            yield finding(
                place, " ".join(filter(None, [problem, held and f"{held}.", hint])), fix=fix
            )

    def _fix(self, fields: list[StateField]) -> Fix | None:
        """Another type for one of the fields, with which fewer of its uses go wrong."""
        self._fixes += 1
        if self._fixes > _MOST_FIXES:  # Each tries every type on every use.
            return None
        draft, uses = self._draft, self._names.uses
        talking = (node for node in draft.nodes if "into" in vars(node))
        replies = {vars(node)["into"] for node in talking}  # These stay text.
        for field in sorted(fields, key=lambda field: field.type != "text"):
            if self._samples[field.name] != [SAMPLES[field.type]]:
                return Fix(
                    "Merge its messages", "change_field", (field.name, "reducer", "messages")
                )
            kind = uses.kind(field.name)
            is_better = uses.misfits(field.name, kind) < uses.misfits(field.name, field.type)
            if is_better and field.name not in replies:
                return retyping(field.name, kind)
        return None


def _causes(field: StateField, problem: str, typing: Typing, expression: Expression) -> bool:
    """Whether the problem goes away once nothing is known of the field's type."""
    blind = Typing({**typing.fields, field.name: [UNKNOWN]})
    blind.of(expression.tree)
    return blind.problems.count(problem) < typing.problems.count(problem)


def _sample(draft: Draft, field: StateField) -> object:
    """Only `add_messages` and pydantic make messages of the plain objects in an input."""
    is_raw = field.type == "messages" and field.reducer != "messages" and field.input
    return [SAMPLES["object"]] if is_raw and draft.state != "pydantic" else SAMPLES[field.type]


def _takes(field: StateField, value: object) -> bool:
    is_one_message = field.reducer == "messages" and fits([value], "messages")
    return is_one_message or fits(value, field.type)
