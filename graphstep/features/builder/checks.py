"""What keeps a draft from running, and what is doubtful in it. Nothing of it is run to find out."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace

from graphstep.common.phrases import suggestion
from graphstep.common.sharing import is_shared
from graphstep.errors import InputError
from graphstep.features.builder import trust, usage
from graphstep.features.builder.choice_checks import choice_findings
from graphstep.features.builder.clash_checks import clash_findings
from graphstep.features.builder.expressions import PROSE, ExpressionError
from graphstep.features.builder.field_checks import Names, field_flaws, retyping
from graphstep.features.builder.model import (
    AgentNode,
    AskNode,
    Draft,
    ModelNode,
    Node,
    PythonNode,
    SetNode,
    SubgraphNode,
    Talking,
    ToolsNode,
)
from graphstep.features.builder.python_body import body_error
from graphstep.features.builder.route_checks import route_flaws
from graphstep.features.builder.set_order import shows_order
from graphstep.features.builder.type_checks import Types
from graphstep.features.builder.unset_checks import unset_findings
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.features.codegen.python import quoted
from graphstep.features.codegen.stack import DEMO_TOOLS
from graphstep.views import START


def flaws(draft: Draft) -> tuple[Flaw, ...]:
    """A draft's flaws: what keeps it from running, then the findings, then the hints."""
    found = [*_form_flaws(draft), *_findings(draft)]
    return tuple(sorted(found, key=lambda flaw: (not flaw.blocks, not flaw.fails)))


def blockers(draft: Draft) -> list[Flaw]:
    return [flaw for flaw in _form_flaws(draft) if flaw.blocks]


def _findings(draft: Draft) -> Iterator[Flaw]:
    yield from Types(draft, Names(draft)).findings()
    yield from unset_findings(draft)
    yield from choice_findings(draft)
    yield from clash_findings(draft)
    for place, name, target, text in usage.expressions(draft):
        if shows_order(text):
            message = "A set's order differs from run to run. Put `sorted(…)` round it."
            yield Flaw(place, message, name, target, blocks=False)
    for index, node in enumerate(draft.nodes):
        if isinstance(node, SubgraphNode) and (inner := node.draft):
            # Its examples are not what it is given here.
            for flaw in flaws(inner.model_copy(update={"examples": []}))[:1]:
                where = f", at `{flaw.node}`" if flaw.node else ""
                message = f"In “{inner.title}”{where}: {flaw.message}"
                if flaw.fails:
                    yield finding(f"nodes.{index}.draft", message, node.name)


def _form_flaws(draft: Draft) -> tuple[Flaw, ...]:
    if not draft.nodes:
        return (Flaw("nodes", "The graph has no node yet.", START), *field_flaws(draft))
    names = Names(draft)
    found = [*field_flaws(draft), *route_flaws(draft, names)]
    for index, node in enumerate(draft.nodes):
        found += [
            replace(each, place=f"nodes.{index}.{each.place}", node=node.name)
            for each in _node_flaws(draft, node, names, f"nodes.{index}")
        ]
    if not draft.fields and not any(flaw.blocks for flaw in found):
        found.append(Flaw("fields", "The state has no field yet. Add one for the input."))
    return tuple(found)


def require_finished(draft: Draft, subject: str = "The draft") -> None:
    if found := blockers(draft):
        lines = (f"{f.place}{f' (`{f.node}`)' if f.node else ''}: {f.message}" for f in found[:10])
        raise InputError(f"{subject} is not finished. {' '.join(lines)}")


def _node_flaws(draft: Draft, node: Node, names: Names, at: str) -> Iterator[Flaw]:
    sender = draft.sender(node.name)
    item = sender.item if sender else None
    for place, text in usage.texts(node):
        try:
            yield from names.reading(place, usage.parsed(draft, node, place, text).reads, item)
        except ExpressionError as error:
            is_prose = isinstance(node, SetNode) and PROSE.fullmatch(text)
            literal = f"f{quoted(text.strip())}" if "{" in text else quoted(text.strip())
            fix = Fix("Use it as text", "assign", (f"{at}.{place}", literal))
            yield Flaw(place, str(error), fix=fix if is_prose else None)
    seen = set()
    for place, name in usage.written(draft, node).items():
        if name not in draft.field_named:
            yield names.unwritable(place, name)
        elif name in seen:
            yield Flaw(place, f"`{name}` is set twice here.")
        seen.add(name)
    for tool in vars(node).get("tools", ()):
        if tool not in DEMO_TOOLS:
            yield Flaw("tools", f"There is no tool `{tool}`. {suggestion(tool, DEMO_TOOLS)}")
    if history := vars(node).get("history"):
        if history in draft.field_named:
            yield from _holding(draft, "history", history, "messages")
        elif not isinstance(node, ToolsNode):
            yield names.unwritable("history", history)
    if isinstance(node, Talking) and not (node.prompt.strip() or node.history):
        yield Flaw("prompt", "Write a prompt, with {field} where a field's value goes.")
    yield from _of_its_kind(draft, node, item)


def _of_its_kind(draft: Draft, node: Node, item: str | None) -> Iterator[Flaw]:
    match node:
        case SetNode():
            yield from _assignments(draft, node)
        case ModelNode(outputs=[_, *_]):
            if node.tools:
                yield Flaw("tools", "A call either fills in fields or uses tools, and not both.")
            for index, output in enumerate(node.outputs):
                free = ("integer", "number", "boolean", "texts")
                kinds = ("text", *(() if output.choices else free))
                yield from _holding(draft, f"outputs.{index}.field", output.field, *kinds)
        case ModelNode():
            kinds = ("messages",) if node.tools else ("text", "texts", "list", "messages")
            yield from _holding(draft, "into", node.into, *kinds)
        case ToolsNode(tools=[]):
            yield Flaw("tools", "Pick the tools that it may run.")
        case AgentNode(agent=None):
            yield Flaw("stack", "Pick a stack for the agent.")
        case AgentNode(agent=agent) if agent:
            structured = ("object",) if agent.output else ()
            kinds = ("text", "texts", "list", "messages", *structured)
            yield from _holding(draft, "into", node.into, *kinds)
            if is_shared() and any(layer.risk for layer in agent.active):
                yield Flaw("stack", trust.NOT_WHEN_SHARED)
        case AskNode():
            if not node.question.strip():
                yield Flaw("question", "Write the question.")
            kinds = ("text", "texts", "list", "messages", *(() if node.choices else ("boolean",)))
            yield from _holding(draft, "into", node.into, *kinds)
        case SubgraphNode(draft=None):
            yield Flaw("draft", "Pick the draft to run here.")
        case SubgraphNode(draft=inner) if inner:
            yield from _subgraph(draft, inner, item)
        case PythonNode() if is_shared():
            yield Flaw("code", trust.NOT_WHEN_SHARED)
        case PythonNode():
            with warnings.catch_warnings(action="ignore"):
                error = body_error(node.code)
            if error:
                yield Flaw("code", error)


def _holding(draft: Draft, place: str, name: str, *kinds: str) -> Iterator[Flaw]:
    if (field := draft.field_named.get(name)) and field.type not in kinds:
        message = f"`{name}` holds {field.type}, and this needs {' or '.join(kinds)}."
        yield Flaw(place, message, fix=retyping(name, kinds[0]))


def _assignments(draft: Draft, node: SetNode) -> Iterator[Flaw]:
    earlier: set[str] = set()
    for index, each in enumerate(node.sets):
        place = f"sets.{index}.value"
        try:
            expression = usage.parsed(draft, node, place, each.value)
        except ExpressionError:
            continue
        for name in sorted(earlier.intersection(expression.reads)):
            message = f"This reads `{name}` as it was before this node, and not as set above."
            yield Flaw(place, message, blocks=False)
        earlier.add(each.field)


def _subgraph(draft: Draft, inner: Draft, item: str | None) -> Iterator[Flaw]:
    for flaw in blockers(inner)[:1]:
        where = f", at `{flaw.node}`" if flaw.node else ""
        yield Flaw("draft", f"“{inner.title}” is not finished{where}: {flaw.message}")
    for field in inner.inputs:
        has_value = field.default is not None or field.reducer != "replace"
        if field.name not in draft.field_named and field.name != item and not has_value:
            fix = Fix(f"Add `{field.name}`", "add_field", (field.name, field.type, True))
            yield Flaw("draft", f"“{inner.title}” needs `{field.name}` as its input.", fix=fix)
    results = [inner.field_named[n] for n in usage.all_written(inner) if n in inner.field_named]
    if results and not any(field.name in draft.field_named for field in results):
        last = results[-1]
        fix = Fix(f"Add `{last.name}`", "add_field", (last.name, last.type, False))
        message = "Nothing comes back: the state has no field that the subgraph sets."
        yield Flaw("draft", message, blocks=False, fix=fix)
