"""A stack's agent: its source is run, and given models and tools, with their faults."""

from __future__ import annotations

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from graphstep.authoring.execution import graph_from
from graphstep.authoring.snippets.classifier import OfflineClassifier
from graphstep.authoring.source import source
from graphstep.authoring.stack import DEMO_TOOLS, Stack
from graphstep.errors import InputError
from graphstep.models import chat_model
from graphstep.models.offline import Fault, OfflineModel, failing
from graphstep.workshop.settings import workshop


def build_agent(stack: Stack) -> Any:
    """The compiled graph."""
    if workshop() and (risky := [layer.title for layer in stack.active if layer.risk]):
        raise InputError(f"{risky[0]} reaches the server itself, so a workshop does not offer it.")
    written = source(stack)
    extras = {name: _extra(stack, name) for name in written.extras}
    model, tools = _main_model(stack), _tools(stack)
    return graph_from(written.text, lambda module: module.build(model, tools, **extras))


def _main_model(stack: Stack) -> BaseChatModel:
    faults = stack.faults
    if faults.model == "none":
        return OfflineModel() if stack.model == "offline" else chat_model()
    if faults.model == "endless":
        return OfflineModel(endless_tool_calls=True)
    return OfflineModel(fault=Fault(faults.model, faults.model_times))


def _extra(stack: Stack, parameter: str) -> object:
    if parameter == "classifier":
        return OfflineClassifier()
    # By its name, a trace tells it from the main model.
    name = f"offline {parameter.removesuffix('_model')} (rule-based)"
    if stack.model == "offline":
        return OfflineModel(model_name=name)
    return chat_model(cheap=parameter == "helper_model", offline_name=name)


def _tools(stack: Stack) -> list[BaseTool]:
    tools, faults = [DEMO_TOOLS[name] for name in stack.tools], stack.faults
    if faults.tools == "none":
        return tools
    return [failing(tool, Fault(faults.tools, faults.tool_times)) for tool in tools]
