"""From a stack to the Python that builds its agent. The worker runs it, and an export holds it."""

from __future__ import annotations

import builtins
from dataclasses import dataclass

from graphstep.features.codegen.catalogue import KINDS, layer
from graphstep.features.codegen.python import ANY, INDENT, Module, Name, listing, names_in
from graphstep.features.codegen.snippets import snippet
from graphstep.features.codegen.stack import Output, Stack, StackError
from graphstep.features.codegen.views import Problem

DOCSTRING = "An agent, and the order of its middleware."

CHAT_MODEL = Name("BaseChatModel", "langchain_core.language_models")
_TOOL = Name("BaseTool", "langchain_core.tools")
_EXTRAS = {
    layer.HELPER_MODEL: CHAT_MODEL,
    layer.FALLBACK_MODEL: CHAT_MODEL,
    layer.CLASSIFIER: Name("BaseDecisionModel", "langchain_core.decisions"),
}
_TYPES = {
    "text": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "list": "list[str]",
}
_IN_EXPORTS = {"OfflineModel", "OfflineClassifier"}


@dataclass(frozen=True)
class AgentSource:
    text: str
    extras: tuple[str, ...]
    """The keyword parameters of its `build`, after the model and the tools."""


def source(stack: Stack) -> AgentSource:
    module = Module(DOCSTRING)
    extras = write_builder(module, stack)
    return AgentSource(module.text(), extras)


def write_builder(module: Module, stack: Stack, function: str = "build") -> tuple[str, ...]:
    """Add `function(model, tools, ...)` to a module, and return its keyword parameters."""
    for each in stack.active:
        for name in filter(None, (*each.helpers, each.snippet)):
            module.include(snippet(name))
    any_ = module.name(ANY)
    body, options = [], dict[str, object]()
    if stack.system_prompt:
        options["system_prompt"] = stack.system_prompt
    calls = [each.code() for each in stack.active]
    if calls:
        base = module.name(Name("AgentMiddleware", layer.LIBRARY))
        body += [
            f"{INDENT}# `before_*` hooks run down this list, and `after_*` hooks back up it.",
            f"{INDENT}# The first layer's `wrap_*` hooks are the outermost.",
            module.statement(f"middleware: list[{base}[{any_}, {any_}]] = ", calls, depth=1),
        ]
        options["middleware"] = Name("middleware")
    if any("context" in each.helpers for each in stack.active):
        options["context_schema"] = Name("Context")
    if stack.output:
        options["response_format"] = _write_output(module, stack.output)
    agent = Name("create_agent", "langchain.agents")(layer.MODEL, Name("tools"), **options)
    body.append(module.statement("return ", agent, depth=1))

    extras = tuple(name.text for name in _EXTRAS if name in set(names_in(calls)))
    sequence = module.name(Name("Sequence", "collections.abc"))
    parameters = [
        f"model: {parameter_type(module, 'model')}",
        f"tools: {sequence}[{module.name(_TOOL)}]",
        *(["*"] if extras else []),
        *(f"{name}: {parameter_type(module, name)}" for name in extras),
    ]
    module.add(listing(f"def {function}", parameters, f" -> {graph_type(module)}:"), *body)
    return extras


def parameter_type(module: Module, name: str) -> str:
    """The type of a builder's parameter: the model, one of the extras, or else a tool."""
    return module.name(CHAT_MODEL if name == "model" else _EXTRAS.get(Name(name), _TOOL))


def graph_type(module: Module) -> str:
    any_ = module.name(ANY)
    graph = module.name(Name("CompiledStateGraph", "langgraph.graph.state"))
    return f"{graph}[{any_}, {any_}, {any_}, {any_}]"


def _write_output(module: Module, output: Output) -> object:
    """Add the answer's class, and return the `response_format` that asks for it."""
    lines = [f"class {output.name}({module.name(Name('BaseModel', 'pydantic'))}):"]
    for field in output.fields:
        declared = f"{field.name}: {_TYPES[field.type]}"
        if field.description:
            described = Name("Field", "pydantic")(description=field.description)
            lines.append(module.statement(f"{declared} = ", described, depth=1))
        else:
            lines.append(INDENT + declared)
    strategy = Name(f"{output.strategy.title()}Strategy", "langchain.agents.structured_output")
    taken = {*module.names, *_IN_EXPORTS, *vars(builtins), strategy.text}
    taken |= {kind.class_name for kind in KINDS.values()} | {each.text for each in _EXTRAS.values()}
    if output.name in taken | {"BaseTool", "CompiledStateGraph", "Sequence"}:
        message = f"The source has another use for the name `{output.name}`. Pick another."
        raise StackError(Problem("output.name", message))
    module.add(*lines)
    return strategy(Name(output.name))
