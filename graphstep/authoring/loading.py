"""Stacks as graphs. A stack's id names its text, which is kept so that its runs reopen."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path

from graphstep.authoring.agent import build_agent
from graphstep.authoring.files import SCHEME, slug
from graphstep.authoring.stack import Stack, read_stack
from graphstep.errors import InputError, NotFoundError
from graphstep.limits import read_json
from graphstep.projects.loader import Loaded, Loader
from graphstep.projects.settings import Settings
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents

ALLOW_VARIABLE = "GRAPHSTEP_ALLOW"
_KIND = "stack"


def keep(database: Database, stack: Stack) -> str:
    """Store a stack, and return its graph id."""
    text = stack.model_dump_json()
    graph_id = f"{SCHEME}{slug(stack.title)}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    Documents(database).put(_KIND, graph_id, text)
    return graph_id


def kept(database: Database, graph_id: str) -> Stack:
    try:
        return read_stack(json.loads(Documents(database).get(_KIND, graph_id)))
    except NotFoundError:
        raise NotFoundError(
            "This address names a stack that is in another database. To pass a stack on, use"
            " Share on the Middleware page."
        ) from None


def load_stack(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    stack = kept(loader.database, graph_id)
    return Loaded(stack.card(graph_id), build_agent(stack))


def stack_file_id(loader: Loader, file: Path) -> str:
    return keep(loader.database, read_stack_file(file))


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
