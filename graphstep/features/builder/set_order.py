"""What in a run depends on the order of a set, which differs from one process to the next."""

from __future__ import annotations

import ast
from contextlib import suppress

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import ExpressionError, parse
from graphstep.features.builder.model import AskNode, Draft, SetNode, SubgraphNode

_ORDERLESS = {"all", "any", "bool", "len", "max", "min", "sorted"}


def shows_order(text: str) -> bool:
    """Whether the value of an expression may show in which order a set holds its items."""
    with suppress(ExpressionError):
        return _shows_order(parse(text).tree)
    return False


def _shows_order(node: ast.AST) -> bool:
    match node:
        case ast.Set([_, _, *_]) | ast.BinOp(
            ast.Call(ast.Attribute(_, "keys" | "items")), ast.Sub()
        ):
            return True
        case ast.Call(ast.Name(name), parts) if name in _ORDERLESS:
            return any(map(_shows_within, parts))
        case ast.Compare(left, _, others):
            return any(_shows_within(each, loops=False) for each in (left, *others))
    return any(map(_shows_order, ast.iter_child_nodes(node)))


def _shows_within(node: ast.expr, loops: bool = True) -> bool:
    """The same, for a value whose own order is of no account."""
    match node:
        case ast.Set(parts):
            return any(map(_shows_order, parts))
        case ast.BinOp(left, ast.Sub(), right):
            return _shows_within(left) or _shows_within(right)
        case ast.ListComp(item, over) | ast.GeneratorExp(item, over) if loops:
            rest = [item, *(condition for loop in over for condition in loop.ifs)]
            return any(_shows_within(loop.iter) for loop in over) or any(map(_shows_order, rest))
    return _shows_order(node)


def unsteady(draft: Draft) -> tuple[set[str], bool]:
    """The fields whose value may depend on such an order, and whether the path may."""
    fields: set[str] = set()
    while True:
        found, is_path = _spread(draft, fields)
        if found == fields:
            return fields, is_path
        fields = found


def _spread(draft: Draft, known: set[str]) -> tuple[set[str], bool]:
    def varies(text: str) -> bool:
        return bool(text.strip()) and (shows_order(text) or not known.isdisjoint(parse(text).reads))

    fields, is_path = set(known), any(varies(edge.when) for edge in draft.edges)
    for node in draft.nodes:
        is_sent = any(varies(edge.each) for edge in draft.entering[node.name])
        if isinstance(node, SetNode):
            fields |= {each.field for each in node.sets if is_sent or varies(each.value)}
            continue
        is_touched = is_sent or not known.isdisjoint(usage.reads(draft, node))
        if isinstance(node, SubgraphNode) and node.draft:
            is_touched = is_touched or any(unsteady(node.draft))
        if is_touched and not isinstance(node, AskNode):  # The answer is the person's.
            fields |= set(usage.written(draft, node).values())
    return fields, is_path
