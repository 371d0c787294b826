"""What a visitor's settings and conditions may hold."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from graphstep.common.secrets import words_of
from graphstep.engine.conditions import Condition
from graphstep.errors import InputError
from graphstep.views import Breakpoint, GraphView, Json

MOST_BREAKPOINTS = 50
MOST_AT_ONCE = 32
NO_LINES = "In a workshop, only the teacher can pause at a line of code."

_CONFIG = ("configurable", "max_concurrency", "metadata", "recursion_limit", "run_name", "tags")
_PLACE_WORDS = frozenset(
    {"url", "urls", "uri", "baseurl", "endpoint", "host", "hostname", "port", "proxy", "server"}
    | {"path", "paths", "filepath", "file", "files", "filename", "dir", "directory", "folder"}
    | {"root", "cwd", "db", "database", "dsn", "conn", "connection", "provider", "headers"}
)
_PLACE = re.compile(
    r"""\s*(
        [a-z][a-z0-9+.-]*://.* | (file|sqlite|unix):.*                  # a URL
        | ([/\\~] | [a-z]:[/\\] | \.[/\\]).* | (.*[/\\])?\.\.([/\\].*)?  # a path
        | (localhost | \d+(\.\d+){3} | \[[0-9a-f:]+\])([:/].*)?          # a host
        | [a-z][\w-]*(\.[\w-]+)*\.[a-z]+:\d+(/.*)?
    )\s*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_LONGEST_JUDGED = 1000


def check_settings(config: Json, context: Json, graph: GraphView) -> None:
    """Refuse a setting that names a place, unless the graph's own defaults or examples have it.

    What a graph does with a setting cannot be known, so this goes by its name and its look.
    """
    config = config or {}
    if unknown := [name for name in config if name not in _CONFIG]:
        raise InputError(
            f"In a workshop, a config may hold {', '.join(_CONFIG)}, but not `{unknown[0]}`."
        )
    if isinstance(at_once := config.get("max_concurrency"), int) and at_once > MOST_AT_ONCE:
        raise InputError(f"In a workshop, `max_concurrency` may be at most {MOST_AT_ONCE}.")
    offered = list(_offered(graph))
    for name, value in _entries("", [config, context]):
        if name.startswith("__"):  # LangGraph's own, and the markers of stored settings
            raise InputError(f"In a workshop, a setting cannot be called `{name}`.")
        if _names_a_place(name, value) and (name, value) not in offered:
            raise _place_refused(name)


def check_secrets(secrets: Mapping[str, str]) -> None:
    """What a run file has left out is typed in later, and must not bring a place in either."""
    for name, text in secrets.items():
        if _names_a_place(name, text) or text.lstrip().startswith(("{", "[")):
            raise _place_refused(name)


def check_breakpoints(points: Sequence[Breakpoint]) -> None:
    """Each of the three things refused can make a value of any size in one uninterruptible go."""
    if len(points) > MOST_BREAKPOINTS:
        raise InputError(f"In a workshop, a run may have {MOST_BREAKPOINTS} breakpoints.")
    if any(point.line for point in points):
        raise InputError(NO_LINES)
    for text in (Condition(point.when).text for point in points if point.when):
        for node in ast.walk(ast.parse(text, mode="eval")):
            is_str = isinstance(node, ast.Name) and node.id == "str"
            if is_str or isinstance(node, ast.Mult | ast.comprehension):
                raise InputError("In a workshop, a condition cannot use `*`, `for` or `str`.")


def _place_refused(name: str) -> InputError:
    return InputError(
        f"`{name}` looks like an address or a path, which only the teacher can set in a workshop."
    )


def _offered(graph: GraphView) -> Iterator[tuple[str, Json]]:
    for field in (*graph.context_fields, *graph.config_fields):
        yield from _entries(field.name.rpartition(".")[2], [field.default, *field.choices])
    for example in graph.card.examples:
        yield from _entries("", [example.config, example.context])


def _entries(name: str, value: Json) -> Iterator[tuple[str, Json]]:
    """Each value at any depth, with the name that it stands under."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _entries(name, item)
        return
    yield name, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _entries(str(key), item if item != [] else None)


def _names_a_place(name: str, value: Json) -> bool:
    if value in (None, "", {}) or isinstance(value, bool):
        return False
    words = words_of(name)
    if words and (words[-1] in _PLACE_WORDS or words[-2:] == ["api", "base"]):
        return isinstance(value, str | dict) or words[-1] == "port"
    return isinstance(value, str) and bool(_PLACE.fullmatch(value.strip()[:_LONGEST_JUDGED]))
