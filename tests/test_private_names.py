"""Private names of LangGraph and LangChain are used in `graphstep/compat/` alone."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LIBRARIES = ("langgraph", "langchain", "deepagents")
# Those of Python, simpleeval and blockbuster
OF_OTHERS = {"_asdict", "_exit", "_field_defaults", "_fields", "_replace", "_eval"}
OF_OTHERS |= {"_getframe", "_initializing", "_is_owned", "_skip"}
PRIVATE = re.compile(r"_+[a-z]\w*(?<!__)|__pregel\w*|__root__")
BY_NAME = {"get", "getattr", "hasattr", "pop", "setattr"}


def defined(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def borrowed(tree, own):
    """Private names that are imported from the libraries, or are read and not among `own`."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                for path in (f"{getattr(node, 'module', '')}.{each.name}" for each in names):
                    if path.lstrip(".").startswith(LIBRARIES) and "._" in path:
                        yield path
                continue
            case ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
                used = [name]
            case ast.Call(ast.Name(function) | ast.Attribute(_, function), given):
                texts = (each.value for each in given if isinstance(each, ast.Constant))
                used = list(map(str, texts)) if function in BY_NAME else []
            case _:
                continue
        yield from (name for name in used if PRIVATE.fullmatch(name) and name not in own)


def test_no_other_source_uses_one():
    folders = [ROOT / name for name in ("graphstep", "components", "pages", "graphs")]
    files = [ROOT / "app.py", *(file for folder in folders for file in folder.rglob("*.py"))]
    trees = {
        file.relative_to(ROOT).as_posix(): ast.parse(file.read_bytes())
        for file in files
        if file.parent != ROOT / "graphstep/compat"
    }
    own = OF_OTHERS.union(*map(defined, trees.values()))
    assert [(file, name) for file, tree in trees.items() for name in borrowed(tree, own)] == []


@pytest.mark.parametrize(
    "source",
    [
        "from langgraph.pregel._loop import PregelLoop",
        "from langgraph.pregel import _loop",
        "import langchain_core._api",
        "graph._serde_allowlist",
        "getattr(model, '_identifying_params')",
        "config['configurable']['__pregel_runtime']",
        "settings.get('_type')",
    ],
)
def test_each_way_to_one_is_seen(source):
    assert list(borrowed(ast.parse(source), OF_OTHERS))
