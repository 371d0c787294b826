"""Where a node or a router may lead, from its annotations and its code."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from types import FunctionType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from langgraph.types import Command, Send

from graphstep.compat.graphs import agent_model_parts, is_tool_node, sides
from graphstep.structure import code
from graphstep.structure.reach import reach, user_functions

_WRAPPERS = (Union, UnionType, list, tuple, Sequence)


@dataclass(frozen=True)
class Routes:
    targets: tuple[str, ...] = ()
    """The nodes that an annotation names."""
    unknown: bool = False
    """Whether it may also lead where no annotation says."""
    optional: bool = False
    """Whether it may also return a plain update, which leads to none of `targets`."""
    to_parent: bool = False
    """Whether it may send a `Command` to the parent graph."""


def node_routes(runnable: object) -> Routes:
    """What the `Command`s and `Send`s that a node returns can do."""
    if (pair := sides(runnable)) and agent_model_parts(pair[0]):
        return Routes()  # LangChain refuses a `goto` from the hooks round a model call
    things = list(reach(runnable, collections=True))
    functions = list(user_functions(things))
    names = [code.words(function) for function in functions if not _passes_on(function)]
    makes_command = any(thing is Command for thing in things) or any("Command" in n for n in names)
    ready = [thing for thing in things if type(thing) is Command]
    to_parent = any(command.graph == Command.PARENT for command in ready) or (
        makes_command and any(not n.isdisjoint({"PARENT", Command.PARENT}) for n in names)
    )
    jumps = (
        any(thing is Send or type(thing) is Send for thing in things)
        or any(command.goto for command in ready)
        or (makes_command and any("goto" in n for n in names))
    )

    # A ToolNode has no annotation of its own, and its first tool's does not speak for all.
    has_tools = is_tool_node(runnable)
    returned = list(_returned(functions[0])) if functions and not has_tools else []
    commands = [kind for kind in returned if _is_route(kind)]
    declared = [get_args(kind)[0] if get_args(kind) else Any for kind in commands]
    targets, complete = _names([leaf for kind in declared for leaf in _leaves(kind)])
    if targets and complete:
        return Routes(targets, optional=len(commands) < len(returned), to_parent=to_parent)
    # Annotated as a Command that is made out of sight, so its `goto` cannot be ruled out.
    hidden = bool(commands) and not makes_command and not ready
    return Routes(targets, unknown=jumps or hidden, to_parent=to_parent)


def router_routes(runnable: object) -> Routes:
    """Where a router without a path map leads. LangGraph itself reads only a bare `Literal`."""
    function = next(user_functions(reach(runnable)), None)
    targets, complete = _names(list(_returned(function)) if function else [])
    return Routes(targets, unknown=not (targets and complete))


def _passes_on(function: FunctionType) -> bool:
    """Whether this is a library's wrapper that only copies the `goto` of a tool's `Command`."""
    return code.is_installed(function) and "goto" in function.__code__.co_names


def _returned(function: FunctionType) -> Iterator[Any]:
    hints = code.type_hints(inspect.unwrap(function))
    return _leaves(hints["return"]) if "return" in hints else iter(())


def _leaves(annotation: Any) -> Iterator[Any]:
    """The alternatives of an annotation, with unions and lists taken apart."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _leaves(arguments[0])
    elif origin in _WRAPPERS and arguments:
        yield from (leaf for each in arguments if each is not ... for leaf in _leaves(each))
    else:
        yield annotation


def _is_route(annotation: Any) -> bool:
    if isinstance(annotation, str):  # could not be evaluated
        return "Command" in annotation or "Send" in annotation
    return (get_origin(annotation) or annotation) in (Command, Send)


def _names(annotations: list[Any]) -> tuple[tuple[str, ...], bool]:
    """The node names in some annotations, and whether they allow nothing else."""
    values: list[object] = []
    for annotation in annotations:
        if get_origin(annotation) is Literal:
            values.extend(get_args(annotation))
        elif isinstance(annotation, type) and issubclass(annotation, Enum):
            values.extend(annotation)
        else:
            values.append(None)
    names = [plain_name(value) for value in values if isinstance(value, str)]
    return tuple(names), len(names) == len(values)


def plain_name(value: object) -> str:
    """A node's name or a route's label as text, also where it is a member of an enum."""
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    return str(value)
