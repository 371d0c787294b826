"""The files around an exported `graph.py`, and writing them out. Nothing in them is ours to import.

A stack and a draft differ only in their `graph.py` and its test.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from graphstep.authoring.python import WIDTH, Module, Name
from graphstep.authoring.snippets import snippet
from graphstep.errors import InputError

LOCAL_MODULES = ("demo_tools", "graph", "offline_classifier", "offline_model")
_PINNED = ("langchain", "langchain-core", "langgraph", "pydantic")

_ENV_EXAMPLE = """\
# Copy this file to .env, which `langgraph dev` reads.
# With no MODEL, the graph uses the rule-based offline model, and needs no key.
# For a real one, install its package (such as langchain-openai), and set for example:
# MODEL=openai:gpt-4o-mini
# OPENAI_API_KEY=
"""
_README = """\
# An agent for LangGraph

    pip install -r requirements.txt pytest
    pytest

| File | Holds |
|---|---|
| `graph.py` | `build(...)`, and the `graph` that it makes |
| `test_graph.py` | what the graph did on the offline model when it was exported |
| `demo_tools.py`, `offline_*` | made-up tools and rule-based models, to be replaced by yours |
| `langgraph.json`, `.env.example` | what `langgraph dev` needs, and how to choose a real model |

A graph that asks for approval needs a checkpointer and a `thread_id` in order to go on.
`langgraph dev` supplies both.
"""


def write_model(module: Module) -> Name:
    """Add the function that picks an exported graph's model, and return its name."""
    module.require("os")
    chat_model = module.name(Name("BaseChatModel", "langchain_core.language_models"))
    real = module.name(Name("init_chat_model", "langchain.chat_models"))
    offline = module.name(Name("OfflineModel", "offline_model"))
    module.add(
        f"def chat_model() -> {chat_model}:",
        '    """The model that $MODEL names, or else the rule-based offline one."""',
        '    name = os.environ.get("MODEL")',
        f"    return {real}(name) if name else {offline}()",
    )
    return Name("chat_model")


def project_files(graph: Module, test: Module, pinned: Iterable[str] = ()) -> dict[str, str]:
    """Every file of an export, by its path. `pinned` names further installed packages."""
    models = files("graphstep.models")
    manifest = {"dependencies": ["."], "graphs": {"agent": "./graph.py:graph"}, "env": ".env"}
    made = {
        "graph.py": graph.text(),
        "test_graph.py": test.text(),
        "langgraph.json": json.dumps(manifest, indent=2) + "\n",
        "requirements.txt": "".join(f"{n}=={version(n)}\n" for n in sorted({*_PINNED, *pinned})),
        ".env.example": _ENV_EXAMPLE,
        "README.md": _README,
        "ruff.toml": f"line-length = {WIDTH}\n",
        "demo_tools.py": models.joinpath("tools.py").read_text(encoding="utf-8"),
    }
    for file in sorted(models.joinpath("offline").iterdir(), key=lambda each: each.name):
        if file.name.endswith(".py"):
            made[f"offline_model/{file.name}"] = file.read_text(encoding="utf-8")
    if "OfflineClassifier" in graph.names:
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
