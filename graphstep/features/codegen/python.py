"""Writing Python source as ruff would format it. Values go in as data, so text stays text."""

from __future__ import annotations

import ast
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

WIDTH = 100
INDENT = "    "


@dataclass(frozen=True)
class Name:
    """A name in the source, imported from `module` if that is given. Never a user's text."""

    text: str
    module: str | None = None

    def __call__(self, /, *args: object, **kwargs: object) -> Call:
        return Call(self, args, kwargs)


@dataclass(frozen=True)
class Code(Name):
    """An expression that is already source. If it is too long, its `pieces` get a line each."""

    pieces: tuple[str, ...] = ()
    opening: str = "("
    closing: str = ")"


@dataclass(frozen=True)
class Call:
    function: Name
    args: Sequence[object] = ()
    kwargs: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Pattern:
    """A regular expression, which reads best as a raw string."""

    text: str


ANY = Name("Any", "typing")


class Module:
    """A source file in the making: it gathers definitions, and the imports that they need."""

    def __init__(self, docstring: str, *, local: Iterable[str] = ()) -> None:
        """`docstring` is ours, not a user's. `local` names the modules that lie beside this one."""
        self._docstring = docstring
        self._local = frozenset(local)
        self._imports: defaultdict[str, set[str | None]] = defaultdict(set)
        self._blocks: list[str] = []
        self.names: set[str] = set()
        """Every name that has been written, imported or included."""

    def name(self, name: Name) -> str:
        if name.module:
            self._imports[name.module].add(name.text)
        self.names.add(name.text)
        return name.text

    def require(self, module: str) -> None:
        """Add `import module`."""
        self._imports[module].add(None)
        self.names.add(module)

    def imports(self, module: str) -> bool:
        return module in self._imports

    def add(self, *lines: str) -> None:
        """Add a top-level definition, unless it is there already."""
        if (block := "\n".join(lines)) not in self._blocks:
            self._blocks.append(block)

    def include(self, source: str) -> None:
        """Add the code of one of our own modules. Its relative imports must be included first."""
        start = 0
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.require(alias.name)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    self.name(Name(alias.name, None if node.level else node.module))
            elif not isinstance(node, ast.Expr):
                self.names.add(getattr(node, "name", ""))
                continue
            start = node.end_lineno or start
        self.add("\n".join(source.split("\n")[start:]).strip())

    def statement(self, before: str, value: object, after: str = "", depth: int = 0) -> str:
        """`before`, a value and `after`, on as many lines as they need."""
        margin = INDENT * depth
        flat = f"{margin}{before}{self.flat(value)}{after}"
        if _width(flat) <= WIDTH:
            return flat
        if isinstance(value, str | Pattern):
            pieces = _wrap(value, WIDTH - len(margin + INDENT))
            opening, inner, closing = "(", [margin + INDENT + piece for piece in pieces], ")"
        elif isinstance(value, Code) and (value.pieces or not value.text.startswith("*")):
            opening, closing = value.opening, value.closing
            whole = margin + INDENT + (value.text if opening == "(" else " ".join(value.pieces))
            broken = [margin + INDENT + piece for piece in value.pieces]
            inner = broken if broken and _width(whole) > WIDTH else [whole]
        elif parts := self._parts(value):
            opening, items, closing = parts
            inner = [self.statement(label, item, ",", depth + 1) for label, item in items]
        else:
            return flat
        return "\n".join([margin + before + opening, *inner, margin + closing + after])

    def text(self) -> str:
        sections: defaultdict[int, list[str]] = defaultdict(list)
        for module in sorted(self._imports):
            if None in self._imports[module]:
                sections[self._section(module)].append(f"import {module}")
        for module in sorted(self._imports):
            if names := sorted(filter(None, self._imports[module]), key=_import_order):
                line = listing(f"from {module} import ", names, bare=True)
                sections[self._section(module)].append(line)
        imports = ["\n".join(lines) for _, lines in sorted(sections.items())]
        head = "\n\n".join([f'"""{self._docstring}"""', *imports])
        is_definition = self._blocks[0].startswith(("def ", "async def ", "class ", "@"))
        return head + ("\n\n\n" if is_definition else "\n\n") + "\n\n\n".join(self._blocks) + "\n"

    def _section(self, module: str) -> int:
        package = module.partition(".")[0]
        return 0 if package in sys.stdlib_module_names else 2 if package in self._local else 1

    def _parts(self, value: object) -> tuple[str, list[tuple[str, object]], str] | None:
        """A value's opening bracket, its items with their labels, and its closing bracket."""
        match value:
            case Call(function, args, kwargs):
                named = [(f"{key}=", item) for key, item in kwargs.items()]
                return f"{self.name(function)}(", [*(("", item) for item in args), *named], ")"
            case dict():
                return "{", [(f"{self.flat(key)}: ", item) for key, item in value.items()], "}"
            case list():
                return "[", [("", item) for item in value], "]"
            case tuple():
                return "(", [("", item) for item in value], ")"
        return None

    def flat(self, value: object) -> str:
        """A value on one line."""
        if isinstance(value, Name):
            return self.name(value)
        if isinstance(value, str | Pattern):
            return quoted(value)
        if parts := self._parts(value):
            opening, items, closing = parts
            inner = ", ".join(label + self.flat(item) for label, item in items)
            comma = "," if isinstance(value, tuple) and len(value) == 1 else ""
            return opening + inner + comma + closing
        if isinstance(value, float) and repr(value) in ("inf", "-inf", "nan"):
            return f'float("{value}")'
        if isinstance(value, int | float | None):
            return repr(value).replace("e+", "e")
        raise TypeError(f"A {type(value).__name__} cannot be written as Python source.")


def names_in(value: object) -> Iterator[Name]:
    """The names that a value mentions, at any depth."""
    match value:
        case Name():
            yield value
        case Call(function, args, kwargs):
            yield from names_in([function, *args, *kwargs.values()])
        case dict():
            yield from names_in([*value, *value.values()])
        case list() | tuple():
            for item in value:
                yield from names_in(item)


def listing(
    before: str, items: Sequence[str], after: str = "", *, bare: bool = False, depth: int = 0
) -> str:
    """Parameters or imported names: on one line if they fit, `bare` of brackets if asked."""
    joined = ", ".join(items)
    margin = INDENT * depth
    flat = margin + before + (joined if bare else f"({joined})") + after
    if _width(flat) <= WIDTH:
        return flat
    lines = [f"{before}(", *(f"{INDENT}{item}," for item in items), f"){after}"]
    return "\n".join(margin + line for line in lines)


def quoted(value: str | Pattern) -> str:
    """A string literal whose value is exactly this text."""
    text = value if isinstance(value, str) else value.text
    can_be_raw = text.isprintable() and '"' not in text and not text.endswith("\\")
    if isinstance(value, Pattern) and can_be_raw:
        return f'r"{text}"'
    quote = "'" if text.count('"') > text.count("'") else '"'
    # Alone, a quotation mark is never escaped by `repr`; all else that needs it is.
    inside = "".join("\\" + each if each == quote else repr(each)[1:-1] for each in text)
    return quote + inside + quote


def _wrap(value: str | Pattern, room: int) -> Iterator[str]:
    """Literals that join up to the text, broken after line ends and spaces where possible."""
    if _width(whole := quoted(value)) <= room:
        yield whole
        return
    text = value if isinstance(value, str) else value.text
    start = 0
    while start < len(text):
        line = text[start : start + room]
        piece = line[: line.find("\n") + 1] or line
        while (excess := _width(quoted(piece)) - room) > 0:
            piece = piece[: -1 - excess // 10]  # no character is written wider than ten
        if start + len(piece) < len(text) and not piece.endswith("\n"):
            piece = piece[: piece.rfind(" ") + 1] or piece
        yield quoted(piece)
        start += len(piece)


def _width(line: str) -> int:
    if line.isascii():
        return len(line)
    shown = (each for each in line if unicodedata.category(each) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in shown)


def _import_order(name: str) -> tuple[int, str]:
    """Constants, then classes, then functions, as isort has them."""
    return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower()
