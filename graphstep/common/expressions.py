"""The expression language: the parts of Python that users may type, all of which only read.

It has two dialects. `BASIC` is worked out as it stands, as a breakpoint's condition is. `EXTENDED`
is written into generated source, where its work is metered, so it can offer more.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
"""What `ast.parse` may raise on a user's text."""


@dataclass(frozen=True)
class Dialect:
    """What an expression may be made of. All that is not listed is refused."""

    syntax: tuple[type[ast.AST], ...]
    functions: frozenset[str]
    methods: frozenset[str]
    attributes: frozenset[str] | None = None
    """The attributes that may be read. None stands for all that are not private."""
    constants: tuple[type, ...] = (object,)

    def allows(self, node: ast.AST) -> bool:
        """Whether an expression may hold this node. Its children are not looked at."""
        match node:
            case ast.Call(ast.Name(name)):
                return name in self.functions
            case ast.Call(callee):
                return isinstance(callee, ast.Attribute) and callee.attr in self.methods
            case ast.Attribute(_, name) if self.attributes is not None:
                return name in self.attributes
            case ast.Attribute(_, name):
                return not name.startswith("_")
            case ast.Constant(value):
                return isinstance(value, self.constants)
        return isinstance(node, self.syntax)


_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Subscript, ast.Slice, ast.expr_context),
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.GeneratorExp, ast.comprehension),
    *(ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.IfExp),
    *(ast.UnaryOp, ast.Not, ast.UAdd, ast.USub),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
)

BASIC = Dialect(
    syntax=(*_SYNTAX, ast.Invert),
    functions=frozenset(
        {"abs", "all", "any", "bool", "float", "int", "len", "max", "min", "round", "sorted"}
        | {"str", "sum"}
    ),
    methods=frozenset(
        {"count", "endswith", "get", "items", "keys", "lower", "split", "startswith", "strip"}
        | {"upper", "values"}
    ),
)
EXTENDED = Dialect(
    syntax=(*_SYNTAX, ast.Pow, ast.JoinedStr, ast.FormattedValue),
    functions=BASIC.functions | {"enumerate", "format", "list", "range", "repr", "reversed", "zip"},
    methods=BASIC.methods
    | {"capitalize", "casefold", "find", "index", "isalpha", "isdigit", "join", "lstrip"}
    | {"removeprefix", "removesuffix", "replace", "rstrip", "splitlines", "title"},
    attributes=frozenset({"content", "id", "name", "text", "tool_calls", "type"}),
    constants=(str, int, float, type(None)),
)
