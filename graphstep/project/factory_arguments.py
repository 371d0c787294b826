"""Which parameters of a graph factory get the config, and which the runtime."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, get_args

from graphstep.compat.annotations import signature_of
from graphstep.errors import LoadError
from graphstep.structure.code import type_hints

Wish = Literal["config", "runtime"]

_RUNTIME = re.compile(r"\b(Server|_Execution|_Read)?Runtime\b")
_TAKES_A_DICT = re.compile(r"\b(RunnableConfig|Config|dict|Dict|Mapping|Any)\b")
_NAMED_AS_CONFIG = re.compile("cfg|conf")


def wishes(factory: Callable[..., Any], *, is_listed: bool) -> list[tuple[inspect.Parameter, Wish]]:
    """The parameters to pass, each with what it asks for. Raises `LoadError`.

    As on LangGraph's server, the one parameter that is not the runtime gets the config.
    `is_listed` says that a langgraph.json names the factory, so it was written for that rule.
    """
    parameters = _parameters(factory)
    asked = {each.name: _stated_wish(each) for each in parameters}
    others = [each for each in parameters if asked[each.name] != "runtime"]
    if len(others) == 1 and _may_be_config(others[0], is_listed=is_listed):
        asked[others[0].name] = "config"
    for each in parameters:
        if asked[each.name] is None and each.default is each.empty:
            raise LoadError(
                f"The factory {getattr(factory, '__name__', factory)} needs {each.name!r},"
                " but can be given only a `config` and a `runtime`. Give it a default value."
            )
    return [(each, wish) for each in parameters if (wish := asked[each.name])]


def context_schema(runtime: inspect.Parameter) -> Any:
    """The `Context` of a parameter annotated `ServerRuntime[Context]`, if there is one."""
    return next(iter(get_args(runtime.annotation)), None)


def _parameters(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters, with each annotation evaluated unless only a type checker can read it."""
    signature = signature_of(factory)
    hints = type_hints(inspect.unwrap(factory))
    return [
        each.replace(annotation=hints.get(each.name, each.annotation))
        for each in signature.parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _stated_wish(parameter: inspect.Parameter) -> Wish | None:
    annotation = str(parameter.annotation)
    if _RUNTIME.search(annotation):
        return "runtime"
    if "RunnableConfig" in annotation or parameter.name == "config":
        return "config"
    return "runtime" if parameter.name == "runtime" else None


def _may_be_config(parameter: inspect.Parameter, *, is_listed: bool) -> bool:
    """An option such as `model="small"` or `checkpointer=None` keeps its default."""
    if parameter.default is parameter.empty:
        return True
    if not isinstance(parameter.default, dict | None):
        return False
    if parameter.annotation is not parameter.empty and not _TAKES_A_DICT.search(
        str(parameter.annotation)
    ):
        return False
    if is_listed:
        return parameter.name not in ("checkpointer", "store")
    return bool(_NAMED_AS_CONFIG.search(parameter.name))
