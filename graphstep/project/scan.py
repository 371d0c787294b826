"""Finding the graphs of a Python file by reading it, without running it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from graphstep.errors import LoadError
from graphstep.views import GraphCard

_MAKERS = frozenset(
    {
        "StateGraph",
        "MessageGraph",
        "Pregel",
        "entrypoint",
        "create_agent",
        "create_deep_agent",
        "create_react_agent",
        "create_supervisor",
        "create_swarm",
    }
)
_CHAINED = frozenset(
    {
        "add_conditional_edges",
        "add_edge",
        "add_node",
        "add_sequence",
        "compile",
        "set_conditional_entry_point",
        "set_entry_point",
        "set_finish_point",
        "with_config",
    }
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def scan(file: Path) -> tuple[GraphCard, ...]:
    """A card for each top-level name that looks like a graph. Raises `LoadError`."""
    try:
        tree = ast.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise LoadError(f"{file} cannot be read: {error.strerror}.") from None
    except SyntaxError as error:
        raise LoadError(f"{file}, line {error.lineno or 1}: SyntaxError: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise LoadError(f"{file} cannot be read as Python: {error}") from None
    scope = _Scope(set(), set())
    scope.read(tree)
    return tuple(GraphCard(name, name, summary) for name, summary in scope.listed.items())


class _Scope:
    """The names of a module or function that hold graphs, or functions that make them."""

    def __init__(self, graphs: set[str], makers: set[str]) -> None:
        self.graphs = set(graphs)
        self.makers = makers | _MAKERS
        self.listed: dict[str, str] = {}
        self.returns_graph = False

    def read(self, parent: ast.AST) -> None:
        for node in _statements(parent):
            if isinstance(node, _Function):
                self._define(node)
            elif isinstance(node, ast.Assign):
                self._assign(node.targets, node.value)
            elif isinstance(node, ast.AnnAssign) and node.value:
                self._assign([node.target], node.value)
            elif isinstance(node, ast.Return | ast.Yield) and node.value:
                self.returns_graph |= self._origin(node.value) is not None

    def _assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        origin = self._origin(value)
        for name in (target.id for target in targets if isinstance(target, ast.Name)):
            # What another module's function returns cannot be seen, so its name must tell.
            named = name.split("_")[-1] in ("graph", "agent") and _is_plain_call(value)
            if origin is not None or named:
                # A builder or factory is not listed beside the graph that is made of it.
                self.listed.pop(origin or "", None)
                self.graphs.add(name)
                self.listed[name] = ""

    def _define(self, function: _Function) -> None:
        summary = (ast.get_docstring(function) or "").partition("\n")[0]
        if any(self._origin(decorator) is not None for decorator in function.decorator_list):
            self.graphs.add(function.name)
            self.listed[function.name] = summary
            return
        inner = _Scope(self.graphs, self.makers)
        inner.read(function)
        if inner.returns_graph:
            self.makers.add(function.name)
            arguments = function.args.args
            required = arguments[: len(arguments) - len(function.args.defaults)]
            asked = {argument.arg for argument in required}
            if asked <= {"config", "runtime"} and not function.args.vararg:
                self.listed[function.name] = summary

    def _origin(self, value: ast.expr) -> str | None:
        """The name that a graph-valued expression starts from; None if it is no graph."""
        match value:
            case ast.Name(id=name) if name in self.graphs:
                return name
            case ast.Await(value=inner):
                return self._origin(inner)
            case ast.Call(func=ast.Subscript(value=generic)):
                return self._origin(ast.Call(generic, [], []))
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in self.makers:
                return name
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _CHAINED:
                origin = self._origin(owner)
                # `re.compile` takes a pattern, and a builder from elsewhere usually nothing.
                return "" if origin is None and method == "compile" and not value.args else origin
        return None


def _is_plain_call(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and isinstance(value.func, ast.Name)


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """The statements and yields of one scope, in order, but for a `__main__` block."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
            continue
        yield node
        if isinstance(node, ast.stmt | ast.ExceptHandler) and not isinstance(
            node, _Function | ast.ClassDef
        ):
            yield from _statements(node)
