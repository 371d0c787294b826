"""What `create_agent` was given, read back from the graph that it made."""

from __future__ import annotations

import copy
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from itertools import pairwise
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary

from langchain_core.messages import SystemMessage
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphstep.compat.graphs import (
    FACTORY,
    AnyBuilder,
    AnyGraph,
    agent_model_parts,
    builder_of,
    made_by_factory,
)

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware

Middleware: TypeAlias = "AgentMiddleware[Any, Any, Any]"

UNRECOGNISED = (LookupError, AttributeError, TypeError, ValueError)
"""What reading an agent raises if its LangChain has built it in a way that we do not know."""
_ARGUMENTS = (
    "model",
    "tools",
    "system_prompt",
    "response_format",
    "state_schema",
    "context_schema",
    "name",
    "transformers",
)


@dataclass(frozen=True)
class Handover:
    """A call of a function that takes `middleware`, and the layers that it was given."""

    function: str
    file: str
    line: int
    layers: tuple[Middleware, ...]


@dataclass(frozen=True)
class Recipe:
    """The arguments of one call of `create_agent`, but for those that it passes to `compile`."""

    layers: tuple[Middleware, ...]
    arguments: Mapping[str, Any]
    handovers: tuple[Handover, ...] = ()
    """That call, and then those that led to it, such as one of `create_deep_agent`."""


_recipes: WeakKeyDictionary[AnyBuilder, Recipe | None] = WeakKeyDictionary()
_plain_compile = StateGraph.compile
_rememberers: list[None] = []


def remember_agents() -> None:
    """Keep the arguments of every later `create_agent`, which its graph holds only in part.

    The hook is on `compile`, so that a project without agents never imports LangChain's.
    """
    _rememberers.append(None)
    if StateGraph.compile is _plain_compile:
        StateGraph.compile = _compile  # type: ignore[method-assign]


def stop_remembering_agents() -> None:
    """Undo one call of `remember_agents`. The last takes the hook away."""
    _rememberers.pop()
    if not _rememberers and StateGraph.compile is _compile:
        StateGraph.compile = _plain_compile  # type: ignore[method-assign]


@functools.wraps(_plain_compile)
def _compile(self: AnyBuilder, *arguments: Any, **options: Any) -> Any:
    caller = sys._getframe(1)
    if (caller.f_globals.get("__name__"), caller.f_code.co_name) == (FACTORY, "create_agent"):
        with suppress(*UNRECOGNISED):
            _recipes[self] = _as_called(caller)
    return _plain_compile(self, *arguments, **options)


def recipe_of(graph: AnyGraph) -> Recipe | None:
    """How an agent was made, or None for any other graph."""
    if (builder := builder_of(graph)) is None or "model" not in builder.nodes:
        return None
    if builder not in _recipes:
        _recipes[builder] = None
        with suppress(*UNRECOGNISED):
            _recipes[builder] = _as_compiled(builder)
    return _recipes[builder]


def layer_names(things: Iterable[object]) -> dict[str, None]:
    """The names of the middleware of those things that are agents, each once."""
    recipes = (recipe_of(thing) for thing in things if isinstance(thing, Pregel))
    return {layer.name: None for recipe in recipes if recipe for layer in recipe.layers}


def is_agent(graph: AnyGraph) -> bool:
    """Whether `create_agent` made a graph, also if its recipe cannot be read."""
    node = getattr(graph.nodes.get("model"), "bound", None)
    return made_by_factory(getattr(node, "func", None))


def system_message(request: Any) -> Any:
    """The system message of a model request, which LangChain 1.0 keeps as a text."""
    if hasattr(request, "system_message"):
        return request.system_message
    return request.system_prompt and SystemMessage(request.system_prompt)


def with_system_prompt(request: Any, text: str | None) -> Any:
    if hasattr(request, "system_message"):
        return request.override(system_message=SystemMessage(text) if text else None)
    return request.override(system_prompt=text)


def model_response(messages: list[Any]) -> Any:
    """What a `wrap_model_call` hook gets from its handler."""
    return sys.modules[FACTORY].ModelResponse(result=messages)


def takes_part(layer: Middleware, hook: str) -> bool:
    """Whether a layer's class overrides a hook, sync or async, which is what the factory asks."""
    base = sys.modules[FACTORY].AgentMiddleware
    return any(getattr(type(layer), name) is not getattr(base, name) for name in (hook, f"a{hook}"))


def jumps_of(layer: Middleware, hook: str) -> tuple[str, ...]:
    """Where a hook declares that it may jump."""
    methods = (getattr(type(layer), name) for name in (hook, f"a{hook}"))
    declared = (each.__can_jump_to__ for each in methods if hasattr(each, "__can_jump_to__"))
    return tuple(next(declared, ()))


def tool_filter(layer: Middleware) -> Sequence[str] | None:
    """The tools that a ToolRetry or ToolError layer is limited to, if it is."""
    return getattr(layer, "_tool_filter", None)


def pattern_of(layer: Any) -> re.Pattern[str] | None:
    """The regular expression of a PII layer that was given one for its detector."""
    is_made = getattr(layer.detector, "__closure__", None)
    pattern = closure_variables(layer.detector).get("pattern") if is_made else None
    return pattern if isinstance(pattern, re.Pattern) else None


def with_node(graph: AnyGraph, name: str, subgraph: AnyGraph) -> AnyGraph:
    """A copy of a graph in which another subgraph is one of the nodes."""
    changed = copy.copy(graph)
    node = graph.nodes[name].copy({"bound": subgraph, "subgraphs": None})
    changed.nodes = {**graph.nodes, name: node}
    if builder := copy.copy(builder_of(graph)):
        builder.nodes = {**builder.nodes, name: replace(builder.nodes[name], runnable=subgraph)}
        vars(changed)["builder"] = builder
    return changed


def links(chain: Any) -> Iterator[Callable[..., Any]]:
    """The wrap hooks that the factory has composed into one function, outermost first."""
    while made_by_factory(chain):
        inside = closure_variables(chain)
        if "outer" in inside:
            yield inside["outer"]
        chain = inside.get("inner") or inside.get("single_handler") or inside["result"]
    if chain is not None:
        yield chain


def closure_variables(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__, strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _as_called(frame: FrameType) -> Recipe:
    given = frame.f_locals
    arguments = {name: given[name] for name in _ARGUMENTS if name in given}
    arguments["tools"] = list(arguments["tools"])
    return Recipe(tuple(given["middleware"]), arguments, tuple(_handovers(frame)))


def _handovers(frame: FrameType) -> Iterator[Handover]:
    while (caller := frame.f_back) and "middleware" in inspect.getargs(frame.f_code).args:
        layers = frame.f_locals.get("middleware")
        if not isinstance(layers, list | tuple | None):  # Reading any other kind might use it up.
            return
        place = caller.f_code.co_filename, caller.f_lineno
        yield Handover(frame.f_code.co_name, *place, tuple(layers or ()))
        frame = caller


def _as_compiled(builder: AnyBuilder) -> Recipe | None:
    """For an agent made before we could watch: an order that agrees in every hook.

    A layer with no hook leaves no trace but its tools, which then count as the agent's own.
    """
    nodes: dict[str, Any] = {name: spec.runnable for name, spec in builder.nodes.items()}
    if (parts := agent_model_parts(getattr(nodes["model"], "func", None))) is None:
        return None
    held = closure_variables(nodes["model"].func)
    rows: list[list[Any]] = [
        [getattr(node, "func", None) or getattr(node, "afunc", None) for node in nodes.values()],
        list(links(held["wrap_model_call_handler"])),
        list(links(getattr(nodes.get("tools"), "_wrap_tool_call", None))),
    ]
    layers = _merged([list(_owners(row)) for row in rows])
    theirs = {id(tool) for layer in layers for tool in getattr(layer, "tools", ())}
    arguments = {
        "model": parts["model"],
        "tools": [tool for tool in parts["tools"] if id(tool) not in theirs],
        "system_prompt": parts["system"],
        "response_format": held["initial_response_format"],
        "state_schema": builder.state_schema,
        "context_schema": builder.context_schema,
        "name": closure_variables(parts["call"]).get("name"),
    }
    return Recipe(layers, arguments)


def _owners(hooks: Sequence[Any]) -> Iterator[Middleware]:
    for hook in filter(None, hooks):
        owner = getattr(inspect.unwrap(hook, stop=inspect.ismethod), "__self__", None)
        if isinstance(owner, sys.modules[FACTORY].AgentMiddleware):
            yield owner


def _merged(rows: Sequence[Sequence[Middleware]]) -> tuple[Middleware, ...]:
    named = {layer.name: layer for row in rows for layer in row}
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(named, ()))
    for row in rows:
        for earlier, later in pairwise(dict.fromkeys(layer.name for layer in row)):
            order.add(later, earlier)
    return tuple(named[name] for name in order.static_order())


def has_context(arg: object) -> bool:
    """Whether the argument of a `Send` is a tool call together with the state that it may read."""
    return isinstance(arg, dict) and arg.get("__type") == "tool_call_with_context"
