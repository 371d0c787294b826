"""Stacks as graphs."""

from __future__ import annotations

import os
from pathlib import Path

from graphstep.authoring.agent import build_agent
from graphstep.authoring.execution import loaded
from graphstep.authoring.stack import Stack, read_stack
from graphstep.authoring.versions import Versions
from graphstep.errors import InputError
from graphstep.limits import read_json
from graphstep.projects.loader import Loaded, Loader
from graphstep.projects.settings import Settings

ALLOW_VARIABLE = "GRAPHSTEP_ALLOW"
STACKS = Versions("stack", "Middleware", read_stack, Stack.model_dump_json)


def load_stack(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    stack = STACKS.kept(loader.database, graph_id)
    return loaded(stack.card(graph_id), build_agent(stack))


def stack_file_id(loader: Loader, file: Path) -> str:
    return STACKS.keep(loader.database, read_stack_file(file))


def read_stack_file(file: Path) -> Stack:
    """For the command line, where it is the environment that turns a risky layer on."""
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
