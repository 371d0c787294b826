"""Where a node leads, as source: edges, a routing function, or the end of the node itself."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from graphstep.features.builder import printing
from graphstep.features.builder.expressions import parse
from graphstep.features.builder.model import Edge, Node
from graphstep.features.builder.node_source import NodeBody
from graphstep.features.builder.printing import Reader, is_plain
from graphstep.features.builder.state_source import sent_fields
from graphstep.features.builder.writing import LITERAL, GraphScope, identifier, read_code
from graphstep.features.codegen.python import INDENT, Code, Name, listing
from graphstep.views import END, START

UNFINISHED = 'raise NotImplementedError("This part of the draft is not finished.")'

_COMMAND = Name("Command", "langgraph.types")
_SEND = Name("Send", "langgraph.types")
_ENDS = {START: Name("START", "langgraph.graph"), END: Name("END", "langgraph.graph")}


def wiring(scope: GraphScope, source: str) -> list[object]:
    """The calls on the builder for the edges that leave a node. Its routers are added."""
    draft, edges = scope.draft, scope.draft.leaving[source]
    calls: list[object] = []
    if joined := source != START and draft.joined(source):
        calls.append(Name("builder.add_edge")(joined, source))
    if draft.commands(source):
        return calls
    if draft.chooses(source):
        return [*calls, _router(scope, source, edges, f"after_{identifier(source)}")]
    for target in dict.fromkeys(edge.target for edge in edges if not edge.each.strip()):
        if source not in draft.joined(target):
            calls.append(Name("builder.add_edge")(_end(source), _end(target)))
    sending = (edge for edge in edges if edge.each.strip())
    return calls + [_router(scope, source, [e], f"send_to_{identifier(e.target)}") for e in sending]


def command_type(scope: GraphScope, node: Node) -> str:
    targets = list(dict.fromkeys(edge.target for edge in scope.draft.leaving[node.name]))
    module = scope.module
    return f"{module.name(_COMMAND)}[{module.name(LITERAL)}{module.flat(targets)}]"


def command(body: NodeBody, update: Mapping[str, object]) -> None:
    """End a node with `Command`s. Its rules see the state as its update will leave it."""
    scope, edges = body.scope, body.scope.draft.leaving[body.node.name]

    def read(name: str) -> ast.expr:
        old, new = scope.read(name), ast.Subscript(ast.Name("update"), ast.Constant(name))
        field = scope.draft.field_named[name]
        if name not in update or field.reducer == "replace":
            return new if name in update else old
        if field.reducer == "messages":
            return ast.Call(ast.Name("add_messages"), [old, new], [])
        return ast.BinOp(old, ast.BitOr() if field.type == "object" else ast.Add(), new)

    def goto(edge: Edge) -> object:
        return _sends(scope, edge, read) if edge.each.strip() else edge.target

    def going(place: object) -> object:
        return _COMMAND(update=Name("update"), goto=place)

    body.add(f"update: {scope.update_type} = ", dict(update))
    if scope.draft.chooses(body.node.name) or len(edges) == 1:
        body.lines += _rules(scope, edges, read, lambda edge: going(goto(edge)), body.depth)
    else:
        places = [_spread(each) if isinstance(each, Code) else each for each in map(goto, edges)]
        body.add("return ", going(places))


def _spread(sends: Code) -> Code:
    return replace(sends, text=f"*{sends.text}", opening="*[")


def _end(name: str) -> object:
    return _ENDS.get(name, name)


def _router(scope: GraphScope, source: str, edges: Sequence[Edge], wanted: str) -> object:
    module, name = scope.module, scope.namespace.fresh(wanted)
    plain = [edge for edge in edges if not edge.each.strip()]
    paths = {edge.label or edge.target: edge.target for edge in edges}
    # Labels name the arrows of a run's diagram, unless one would stand for two targets.
    is_labelled = any(edge.label for edge in plain) and all(
        paths[edge.label or edge.target] == edge.target for edge in edges
    )

    def key(edge: Edge) -> object:
        return edge.label if is_labelled and edge.label else _end(edge.target)

    def outcome(edge: Edge) -> object:
        return _sends(scope, edge, scope.read) if edge.each.strip() else key(edge)

    keys = list(dict.fromkeys(map(key, plain)))
    is_literal = all(isinstance(each, str) for each in keys) and len(repr(keys)) < 50
    kinds = [module.name(LITERAL) + module.flat(keys) if is_literal else "str"] if plain else []
    kinds += [f"list[{module.name(_SEND)}]"] if len(plain) < len(edges) else []
    head = listing(f"def {name}", [f"state: {scope.state}"], f" -> {' | '.join(kinds)}:")
    if source in scope.unfinished:
        module.add(head, INDENT + UNFINISHED)
    else:
        module.add(head, *_rules(scope, edges, scope.read, outcome, 1))
    scope.namespace.metered.add(name)
    targets = {key(edge): _end(edge.target) for edge in edges}
    path_map = targets if is_labelled else list(targets)
    return Name("builder.add_conditional_edges")(_end(source), Name(name), path_map)


def _rules(
    scope: GraphScope,
    edges: Sequence[Edge],
    read: Reader,
    outcome: Callable[[Edge], object],
    depth: int,
) -> list[str]:
    module, lines = scope.module, []
    for edge in sorted(edges, key=lambda edge: not edge.when.strip()):
        if edge.when.strip():
            condition = printing.code(parse(edge.when).tree, read)
            lines.append(module.statement("if ", condition, ":", depth))
        lines.append(
            module.statement("return ", outcome(edge), "", depth + bool(edge.when.strip()))
        )
    return lines


def _sends(scope: GraphScope, edge: Edge, read: Reader) -> Code:
    module, target = scope.module, scope.draft.node_named[edge.target]
    # The item's name must not hide one that the same line uses.
    hides = edge.item in ("update", "add_messages", "Send", "l", "I", "O") or not is_plain(
        edge.item
    )
    item = "item" if hides else edge.item
    task = {edge.item: Code(item)}
    task |= {name: read_code(read, name) for name in sent_fields(scope.draft, target)}
    items = parse(edge.each).tree
    source = printing.code(items, read).text
    loop = f"for {item} in {f'({source})' if isinstance(items, ast.IfExp) else source}"
    send = module.flat(_SEND(edge.target, task))
    return Code(f"[{send} {loop}]", None, (send, loop), "[", "]")
