"""The classes of a draft's source: its state, its input, and what a `Send` carries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from graphstep.features.builder import usage
from graphstep.features.builder.model import Draft, Edge, Node, PythonNode, StateField, initial
from graphstep.features.builder.printing import is_plain
from graphstep.features.builder.writing import GraphScope, class_name
from graphstep.features.codegen.python import ANY, INDENT, Code, Module, Name

_TYPED_DICT = Name("TypedDict", "typing")
_PLAIN = {
    "text": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "texts": "list[str]",
}


def type_name(module: Module, kind: str) -> str:
    if kind in _PLAIN:
        return _PLAIN[kind]
    if kind == "messages":
        return f"list[{module.name(Name('AnyMessage', 'langchain_core.messages'))}]"
    return f"list[{module.name(ANY)}]" if kind == "list" else f"dict[str, {module.name(ANY)}]"


def write_state(scope: GraphScope) -> None:
    """`State`, and before it `Input`, if the input is only some of the fields."""
    draft, inputs = scope.draft, scope.draft.inputs
    scope.state = scope.namespace.fresh(f"{scope.prefix}State")
    if not inputs or len(inputs) == len(draft.fields):
        _write_class(scope, scope.state, draft.fields)
    else:
        scope.input = scope.namespace.fresh(f"{scope.prefix}Input")
        _write_class(scope, scope.input, inputs)
        if all(is_plain(field.name) for field in draft.fields):
            _write_class(scope, scope.state, [f for f in draft.fields if not f.input], scope.input)
        else:
            _write_class(scope, scope.state, draft.fields)
    for node in draft.nodes:
        if edge := draft.sender(node.name):
            _write_task(scope, node, edge)


def sent_fields(draft: Draft, node: Node) -> list[str]:
    """What a task needs besides its item. Sending no more keeps checkpoints small."""
    if isinstance(node, PythonNode):
        return [name for name in draft.field_named if name in node.code]
    return [name for name in usage.reads(draft, node) if name in draft.field_named]


def _write_task(scope: GraphScope, node: Node, edge: Edge) -> None:
    module, fields = scope.module, scope.draft.field_named
    senders = [fields.get(each.each.strip()) for each in scope.draft.entering[node.name]]
    is_text = all(field and field.type == "texts" for field in senders)
    types = {edge.item: "str" if is_text else module.name(ANY)}
    types |= {name: type_name(module, fields[name].type) for name in sent_fields(scope.draft, node)}
    scope.tasks[node.name] = scope.namespace.fresh(f"{class_name(node.name)}Task")
    _write_typed_dict(module, scope.tasks[node.name], types, None, total=True)


def _write_class(
    scope: GraphScope, name: str, fields: Sequence[StateField], base: str | None = None
) -> None:
    module, style = scope.module, scope.draft.state
    types = {field.name: _annotation(module, field) for field in fields}
    if style == "typeddict":
        return _write_typed_dict(module, name, types, base, total=False)
    if style == "dataclass":
        decorator = f"@{module.name(Name('dataclass', 'dataclasses'))}(kw_only=True)"
        head = [decorator, f"class {name}({base}):" if base else f"class {name}:"]
    else:
        head = [f"class {name}({base or module.name(Name('BaseModel', 'pydantic'))}):"]
    lines = []
    for field in fields:
        declared = f"{field.name}: {types[field.name]}"
        if field.input and field.default is None and field.reducer == "replace":
            lines.append(INDENT + declared)
        else:
            lines.append(
                module.statement(f"{declared} = ", _default(module, field, style), depth=1)
            )
    return module.add(*head, *lines or [f"{INDENT}pass"])


def _default(module: Module, field: StateField, style: str) -> object:
    value = initial(field)
    if style == "pydantic" or not isinstance(value, list | dict):
        return value
    factory = f"lambda: {module.flat(value)}" if value else type(value).__name__
    return Name("field", "dataclasses")(default_factory=Code(factory))


def _annotation(module: Module, field: StateField) -> str:
    plain = type_name(module, field.type)
    if field.reducer == "replace":
        return plain
    if field.reducer == "messages":
        reducer = module.name(Name("add_messages", "langgraph.graph"))
    else:
        module.require("operator")
        reducer = "operator.or_" if field.type == "object" else "operator.add"
    return f"{module.name(Name('Annotated', 'typing'))}[{plain}, {reducer}]"


def _write_typed_dict(
    module: Module, name: str, types: Mapping[str, str], base: str | None, *, total: bool
) -> None:
    if all(map(is_plain, types)):
        head = (
            f"class {name}({base or module.name(_TYPED_DICT)}{'' if total else ', total=False'}):"
        )
        lines = [f"{INDENT}{key}: {kind}" for key, kind in types.items()]
        module.add(head, *lines or [f"{INDENT}pass"])
    else:
        keys = {key: Code(kind) for key, kind in types.items()}
        made = _TYPED_DICT(name, keys, **({} if total else {"total": False}))
        module.add(module.statement(f"{name} = ", made))
