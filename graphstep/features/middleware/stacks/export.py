"""A stack as a project of its own: the source that ran, a `graph`, and a test of it."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from graphstep.features.codegen.export import (
    LOCAL_MODULES,
    OFFLINE_MODEL,
    failing_example,
    project_files,
    supplied,
    write_model,
)
from graphstep.features.codegen.python import INDENT, Module, Name
from graphstep.features.codegen.stack import Faults, Stack
from graphstep.features.codegen.stack_source import DOCSTRING, write_builder
from graphstep.features.middleware.stacks.loading import build_agent

_MOST_STEPS = 500


def export_stack(stack: Stack, *, server: bool = False) -> dict[str, str]:
    """The files of the export, by path. Faults are left behind."""
    graph = Module(DOCSTRING, local=LOCAL_MODULES)
    extras = write_builder(graph, stack)
    model = write_model(graph)()
    graph.add(graph.statement("graph = ", _building(stack, Name("build"), model, extras)))
    request = stack.card("").examples[0].input
    return project_files(graph, _test(stack, extras), request, server=server)


def _building(stack: Stack, build: Name, model: object, extras: tuple[str, ...]) -> object:
    tools = [supplied(name, model) for name in stack.tools]
    return build(model, tools, **{name: supplied(name, model) for name in extras})


def _test(stack: Stack, extras: tuple[str, ...]) -> Module:
    """A test that the agent goes on doing what it does now, on the offline model."""
    agent = build_agent(stack.model_copy(update={"model": "offline", "faults": Faults()}))
    module = Module("What the agent does, on the offline model.", local=LOCAL_MODULES)
    nodes = f"assert list({module.name(Name('graph', 'graph'))}.get_graph().nodes) == "
    module.add(
        "def test_its_nodes() -> None:",
        module.statement("expected = ", list(agent.get_graph().nodes), depth=1),
        f"{INDENT}{nodes}expected",
    )
    if any(layer.needs_provider for layer in stack.active):
        return module  # The offline model cannot stand in for that provider.
    example = stack.card("").examples[0]
    request, options = example.input, {"config": {"recursion_limit": _MOST_STEPS}}
    if any(layer.risk for layer in stack.active):
        # Neither exporting nor testing may run a command that came with the stack.
        request = {"messages": [{"role": "user", "content": "Hello"}]}
    elif example.context:
        options["context"] = example.context
    try:
        result = agent.invoke(deepcopy(request), **options)
    except Exception as error:
        mend = "Mend the stack, or remove that example" if stack.examples else "Add an example"
        raise failing_example(example.title, error, mend) from None
    building = _building(stack, Name("build", "graph"), OFFLINE_MODEL(), extras)
    invoking = Name("agent.invoke")(Name("request"), **options)
    module.add(
        "def test_a_request() -> None:",
        module.statement("agent = ", building, depth=1),
        module.statement("request = ", request, depth=1),
        module.statement("result = ", invoking, depth=1),
        *_expectations(module, result),
    )
    return module


def _expectations(module: Module, result: dict[str, Any]) -> list[str]:
    messages = result["messages"]
    called = [call["name"] for each in messages for call in getattr(each, "tool_calls", ())]
    asks = "in" if "__interrupt__" in result else "not in"
    return [
        "",
        f'{INDENT}replies = [message for message in result["messages"] if message.type == "ai"]',
        f'{INDENT}called = [call["name"] for reply in replies for call in reply.tool_calls]',
        f'{INDENT}said = [message.text for message in result["messages"][-1:]]',
        module.statement("assert called == ", called, depth=1),
        module.statement("assert said == ", [str(each.text) for each in messages[-1:]], depth=1),
        f'{INDENT}assert "__interrupt__" {asks} result',
    ]
