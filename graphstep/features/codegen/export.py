"""The files around an exported `graph.py`, and writing them out. Nothing in them is ours to import.

A stack and a draft differ only in their `graph.py` and its test.
"""

from __future__ import annotations

import io
import json
import shlex
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from graphstep.errors import InputError
from graphstep.features.codegen.python import WIDTH, Module, Name
from graphstep.features.codegen.snippets import snippet
from graphstep.features.codegen.stack import DEMO_TOOLS
from graphstep.features.codegen.stack_source import CHAT_MODEL
from graphstep.views import Json

LOCAL_MODULES = ("demo_tools", "graph", "offline_classifier", "offline_model")
OFFLINE_MODEL = Name("OfflineModel", "offline_model")
_PINNED = ("langchain", "langchain-core", "langgraph", "pydantic")
_SERVER_PINS = ("fastapi==0.170.9", "uvicorn==0.58.0")
"""graphstep does not install FastAPI. The tests of installing run the server on these."""

_EMPTY_ENV_EXAMPLE = (
    "# Copy this file to .env, which `langgraph dev` reads. The graph needs no key.\n"
)
_ENV_EXAMPLE = """\
# Copy this file to .env, which `langgraph dev` reads.
# With no MODEL, the graph uses the rule-based offline model, and needs no key.
# For a real one, install its package (such as langchain-openai), and set for example:
# MODEL=openai:gpt-4o-mini
# OPENAI_API_KEY=
"""
_README = """\
# A graph for LangGraph

    pip install -r requirements.txt pytest
    pytest

`graph.py` holds `build(...)` and the `graph` that it makes, and `test_graph.py` what that did when
it was exported. `langgraph.json` and `.env.example` are for `langgraph dev`.

A graph that asks a person needs a checkpointer and a `thread_id` in order to go on.
`langgraph dev` supplies both.
"""
_README_COPIES = """
The demo tools and the offline model are made up and rule-based, so that this runs with no key.
Replace them with yours: `.env.example` says how to choose a real model.
"""
_README_SERVER = """
## The server

    uvicorn server:app
    curl -N localhost:8000/stream --json {request}

The events are `thread`, an `update` for each node, and last `done`, `error` or `interrupt`. To
answer an interrupt, post `{{"thread_id": ..., "resume": ...}}`. In Docker:

    docker build --tag graph . && docker run --publish 127.0.0.1:8000:8000 graph
"""


def write_model(module: Module) -> Name:
    """Add the function that picks an exported graph's model, and return its name."""
    module.require("os")
    chat_model = module.name(CHAT_MODEL)
    real = module.name(Name("init_chat_model", "langchain.chat_models"))
    offline = module.name(OFFLINE_MODEL)
    module.add(
        f"def chat_model() -> {chat_model}:",
        '    """The model that $MODEL names, or else the rule-based offline one."""',
        '    name = os.environ.get("MODEL")',
        f"    return {real}(name) if name else {offline}()",
    )
    return Name("chat_model")


def supplied(parameter: str, model: object) -> object:
    """What an export passes for a parameter of `build`: a tool, the classifier or the model."""
    if parameter == "classifier":
        return Name("OfflineClassifier", "offline_classifier")()
    return Name(parameter, "demo_tools") if parameter in DEMO_TOOLS else model


def failing_example(title: str, error: Exception, mend: str, when: str = "") -> InputError:
    """The refusal to export an example that fails: a test of it would be green for a crash."""
    first_line = str(error).partition("\n")[0].rstrip(".")
    return unfit_example(
        title, f"It fails{when}, with {type(error).__name__}: {first_line}. {mend}."
    )


def unfit_example(title: str, reason: str) -> InputError:
    return InputError(f"The example “{title}” cannot be exported. {reason}")


def project_files(graph: Module, test: Module, request: Json, *, server: bool) -> dict[str, str]:
    """Every file of an export, by its path. `request` is an input to show the server with."""
    manifest = {"dependencies": ["."], "graphs": {"agent": "./graph.py:graph"}, "env": ".env"}
    pins = [f"{name}=={version(name)}" for name in _PINNED]
    copies = _copies(graph)
    made = {
        "graph.py": graph.text(),
        "test_graph.py": test.text(),
        "langgraph.json": json.dumps(manifest, indent=2) + "\n",
        "requirements.txt": "\n".join(sorted([*pins, *(_SERVER_PINS if server else ())])) + "\n",
        ".env.example": _ENV_EXAMPLE if copies else _EMPTY_ENV_EXAMPLE,
        "README.md": _README + (_README_COPIES if copies else ""),
        "ruff.toml": f"line-length = {WIDTH}\n",
    }
    if server:
        serving = files(__package__) / "serving"
        for name in ("server.py", "Dockerfile"):
            made[name] = serving.joinpath(f"{name}.txt").read_text(encoding="utf-8")
        made[".dockerignore"] = ".env\n.git\n.venv\n__pycache__\n"
        body = shlex.quote(json.dumps({"input": request}, ensure_ascii=False))
        made["README.md"] += _README_SERVER.format(request=body)
    return made | copies


def _copies(graph: Module) -> dict[str, str]:
    """Those of our tools and models that the graph imports."""
    models, made = files("graphstep.models"), {}
    if graph.imports("demo_tools"):
        made["demo_tools.py"] = models.joinpath("tools.py").read_text(encoding="utf-8")
    if graph.imports("offline_model"):
        for file in sorted(models.joinpath("offline").iterdir(), key=lambda each: each.name):
            if file.name.endswith(".py"):
                made[f"offline_model/{file.name}"] = file.read_text(encoding="utf-8")
    if graph.imports("offline_classifier"):
        made["offline_classifier.py"] = snippet("classifier")
    return made


def write_files(made: Mapping[str, str], folder: Path, *, force: bool = False) -> None:
    """Write all of the files or, if one that differs is in the way and not `force`, none."""
    try:
        differing = [
            name
            for name, text in made.items()
            if (folder / name).is_symlink()
            or ((folder / name).exists() and (folder / name).read_bytes() != text.encode())
        ]
        if differing and not force:
            raise InputError(
                f"{folder} already has a different {', '.join(differing)}. Nothing was written."
                " Name another folder, or add --force to replace what is there."
            )
        for name in made:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, text in made.items():
            (folder / name).unlink(missing_ok=True)  # never write through a link
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from None


def zipped(made: Mapping[str, str], folder: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in made.items():
            archive.writestr(f"{folder}/{name}", text)
    return buffer.getvalue()
