"""The code of a Python node, which is the body of a function of `state`. It is never run here."""

from __future__ import annotations

import ast
import inspect
import textwrap
from functools import lru_cache
from types import CodeType

from graphstep.features.codegen.python import INDENT


def indented(code: str) -> list[str]:
    """The code's lines, one level in. Lines that continue a string stay as they are."""
    lines = _lines(code)
    inside = {
        number
        for node in ast.walk(ast.parse("\n".join(lines)))
        if isinstance(node, ast.Constant | ast.JoinedStr)
        and _is_one_string(lines[node.lineno - 1].encode()[node.col_offset :])
        for number in range(node.lineno, node.end_lineno or 0)
    }
    return [line if n in inside or not line else INDENT + line for n, line in enumerate(lines)]


def _is_one_string(start: bytes) -> bool:
    return start.lstrip(b"rRbBfFuU").startswith((b'"""', b"'''")) or start.endswith(b"\\")


def _lines(code: str) -> list[str]:
    text = code.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    return (textwrap.dedent(text) if text[:1].isspace() else text).split("\n")


@lru_cache(maxsize=512)
def body_error(code: str) -> str | None:
    try:
        body = ast.parse("\n".join(_lines(code))).body
        if not body:
            return 'Write the body of the function, such as: return {"total": 1}'
        module = compile("\n".join(["def node(state):", *indented(code)]), "node", "exec")
    except SyntaxError as error:
        line = error.lineno and error.lineno - (error.filename == "node")
        return f"Line {line or 1} is not valid Python: {error.msg.rstrip('.?')}."
    except (ValueError, RecursionError, MemoryError):
        return "This is nested too deeply, or holds a null character."
    # The body must not have left its function, as a form feed in an indent would let it.
    if module.co_names != ("node",):
        return "A line is indented with something other than spaces or tabs."
    function = next(each for each in module.co_consts if isinstance(each, CodeType))
    if function.co_flags & inspect.CO_GENERATOR:
        return "A node returns its update, and cannot `yield`."
    if isinstance(body[-1], ast.FunctionDef):
        return "Write only the body of the function: leave out the `def` line."
    return None
