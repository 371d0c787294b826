"""Stacks as graphs: a stack's source is run, and given models and tools, with their faults."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from graphstep.common.limits import read_json
from graphstep.common.sharing import is_shared
from graphstep.errors import InputError
from graphstep.features.codegen.execution import graph_from, loaded
from graphstep.features.codegen.snippets.classifier import OfflineClassifier
from graphstep.features.codegen.stack import DEMO_TOOLS, Stack, read_stack
from graphstep.features.codegen.stack_source import source
from graphstep.features.codegen.versions import Versions
from graphstep.models import chat_model
from graphstep.models.offline import Fault, OfflineModel, failing
from graphstep.project.loader import Loaded, Loader
from graphstep.project.settings import Settings

ALLOW_VARIABLE = "GRAPHSTEP_ALLOW"
STACKS = Versions("stack", "Middleware", read_stack, Stack.model_dump_json)


def load_stack(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    stack = STACKS.kept(loader.database, graph_id)
    return loaded(stack.card(graph_id), build_agent(stack))


def stack_file_id(loader: Loader, file: Path) -> str:
    return STACKS.keep(loader.database, read_stack_file(file))


def read_stack_file(file: Path) -> Stack:
    """Read a stack for the command line, where only the environment turns a risky layer on."""
    stack = read_stack(read_json(file), str(file))
    allowed = os.environ.get(ALLOW_VARIABLE, "").replace(",", " ").split()
    if risky := [layer for layer in stack.active if layer.risk and layer.kind not in allowed]:
        risks = " ".join(f"{layer.title}: {layer.risk}" for layer in risky)
        kinds = ",".join(layer.kind for layer in stack.active if layer.risk)
        raise InputError(
            f"{file} asks for what only you can turn on. {risks}"
            f" To allow that, set {ALLOW_VARIABLE}={kinds} in the environment."
        )
    return stack


def build_agent(stack: Stack) -> Any:
    """Compile the stack's agent. This is the one place where its source is run."""
    if is_shared() and (risky := [layer.title for layer in stack.active if layer.risk]):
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
