"""Where a watched graph can be loaded by name, so that its runs go on after its program ends."""

from __future__ import annotations

import ast
import json
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import ModuleType

from graphstep.errors import GraphstepError, NotFoundError
from graphstep.project.manifest import MANIFEST
from graphstep.project.project import open_project
from graphstep.project.sources import is_users
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents


@dataclass(frozen=True)
class Origin:
    file: str
    """A Python file, or a langgraph.json."""
    name: str
    """The graph's name there."""
    python: str
    machine: str

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.name}"


def note_origin(database: Database, project: str, graph_id: str, graph: object, name: str) -> None:
    """In a watched program, store where one of its graphs can be loaded from, or that it cannot."""
    documents, kind = Documents(database), _kind(project)
    if place := next(_in_modules(graph), None) or _in_manifest(name):
        origin = Origin(*place, sys.executable, platform.node())
        documents.put(kind, graph_id, json.dumps(asdict(origin)))
    else:
        documents.delete(kind, graph_id)


def origin_of(database: Database, project: str, graph_id: str) -> Origin | None:
    """Where a graph was, if that is on this machine and still there. Nothing is run."""
    try:
        origin = Origin(**json.loads(Documents(database).get(_kind(project), graph_id)))
    except (NotFoundError, TypeError, ValueError):
        return None
    is_here = origin.machine == platform.node()
    return origin if is_here and all(map(os.path.isfile, (origin.file, origin.python))) else None


def _kind(project: str) -> str:
    return f"origin of a graph of {project}"


def _in_modules(graph: object) -> Iterator[tuple[str, str]]:
    """Each file and name by which a module of the user's has the graph, the script's last."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    for module in sorted(modules, key=lambda module: module.__name__ == "__main__"):
        # A script loses its `__file__` as it ends.
        file = getattr(vars(module).get("__loader__"), "path", None) or vars(module).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and is_users(file):
            for name in _names_for(graph, module):
                if _is_made_by_import(module, file, name.partition(".")[0]):
                    yield str(Path(file).absolute()), name


def _names_for(graph: object, module: ModuleType) -> Iterator[str]:
    # A server invokes a copy, which has the same builder.
    builder = vars(graph).get("builder")

    def is_it(value: object) -> bool:
        is_copy = builder and type(value) is type(graph) and vars(value).get("builder") is builder
        return value is graph or bool(is_copy)

    variables = list(vars(module).items())
    yield from (name for name, value in variables if is_it(value))
    for name, value in variables:
        if type(value).__module__ == module.__name__:
            attributes = list(getattr(value, "__dict__", {}).items())
            yield from (f"{name}.{inner}" for inner, held in attributes if is_it(held))


def _is_made_by_import(module: ModuleType, file: str, variable: str) -> bool:
    """Whether importing the file sets the variable, and does not invoke the graph once more."""
    if getattr(module.__spec__, "_initializing", False):
        return False
    statements = ast.parse(Path(file).read_bytes()).body
    imported = [each for each in statements if not _is_main_guard(each)]
    if module.__name__ == "__main__" and len(imported) == len(statements):
        return False
    return any(
        isinstance(node, ast.Name) and node.id == variable and isinstance(node.ctx, ast.Store)
        for statement in imported
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        for node in ast.walk(statement)
    )


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)


def _in_manifest(name: str) -> tuple[str, str] | None:
    """A graph that a factory has made is found if the folder's langgraph.json lists its name."""
    with suppress(GraphstepError):
        project = open_project(MANIFEST)
        return str(project.file), project.card(name).id
    return None
