"""Tests of a text that always come out the same, and so silently take the wrong branch."""

from __future__ import annotations

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, islice

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import ExpressionError, field_of, parse
from graphstep.features.builder.model import AskNode, Draft, ModelNode, PythonNode, SetNode
from graphstep.features.builder.python_usage import python_usage
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.features.codegen.python import quoted

_RESPELLING = ("lower", "upper", "casefold", "title", "capitalize", "strip")
_MOST_SHOWN, _MOST_FINDINGS = 6, 20
_TEXT = r"""(?:"[^"\\]*"|'[^'\\]*')"""
_EITHER = re.compile(rf"(==|!=)\s*({_TEXT}(?:\s+or\s+{_TEXT})+)(?=\s*(?:$|\)|else\b|or\b))")


def choice_findings(draft: Draft) -> Iterator[Flaw]:
    held = _held(draft)
    return islice(chain(_never_held(draft, held), _always_true(draft, held)), _MOST_FINDINGS)


def _parsed(draft: Draft) -> Iterator[tuple[str, str, str | None, str, ast.expr]]:
    """`usage.expressions`, each with its tree. Other checks name those that do not parse."""
    for place, node, target, text in usage.expressions(draft):
        with suppress(ExpressionError):
            yield place, node, target, text, parse(text).tree


def _never_held(draft: Draft, held: defaultdict[str, list[str | None]]) -> Iterator[Flaw]:
    """Comparisons with a text that the field never holds."""
    for place, node, target, text, tree in _parsed(draft):
        for subject, wanted, matches in _tests(tree):
            name, respell = _subject(subject)
            if (field := draft.field_named.get(name)) is None or field.type != "text":
                continue
            choices = list(dict.fromkeys(respell(e) for e in held[name] if e is not None))
            if field.reducer != "replace" or any(matches(each, wanted) for each in choices):
                continue
            by_case = {each.casefold(): each for each in choices}
            near = by_case.get(wanted.strip().casefold())
            # Where any text may come too, only another spelling of a choice is surely a mistake.
            if not wanted or not choices or (None in held[name] and near is None):
                continue
            guesses = get_close_matches(wanted.casefold(), by_case, 1, 0.5)
            near = near or (by_case[guesses[0]] if guesses else None)
            message = f"{quoted(wanted)} matches no value of `{name}`: {_listed(choices)}."
            yield finding(place, message, node, target, _respelling(place, text, wanted, near))


def _always_true(draft: Draft, held: defaultdict[str, list[str | None]]) -> Iterator[Flaw]:
    """A text that stands for a yes or a no, as in `verdict` or `verdict == "a" or "b"`."""
    for place, node, target, text, tree in _parsed(draft):
        for part in _conditions(tree, is_rule=place.endswith(".when")):
            if isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value:
                message = f"{quoted(part.value)} by itself is always true. Compare a field with it."
                yield finding(place, message, node, target, _one_of(place, text))
                break
            name = field_of(part) or ""
            choices = list(dict.fromkeys(each for each in held[name] if each))
            if choices[1:] and all(held[name]) and not _may_be_empty(draft, name, node, target):
                message = f"`{name}` is true for each of its values: {_listed(choices)}."
                fix = _comparing(place, text, name, choices[0])
                yield finding(place, f"{message} Compare it with one.", node, target, fix)
                break


def _conditions(tree: ast.expr, *, is_rule: bool) -> Iterator[ast.expr]:
    """The parts of an expression that count only as true or false."""
    tests = [each.test for each in ast.walk(tree) if isinstance(each, ast.IfExp)]
    parts = [tree, *tests] if is_rule else tests
    while parts:
        match parts.pop(0):
            case ast.BoolOp(_, values):
                parts += values
            case ast.UnaryOp(ast.Not(), operand):
                parts.append(operand)
            case part:
                yield part


def _may_be_empty(draft: Draft, name: str, node: str, target: str | None) -> bool:
    """Whether a test of the field may rightly ask if anything has set it yet."""
    if (field := draft.field_named.get(name)) is None or field.type != "text":
        return True
    source = draft.node_named.get(node) if target else None
    if isinstance(source, AskNode | ModelNode) and name in usage.written(draft, source).values():
        return False
    is_strict = draft.state == "typeddict" and field.default is None
    return field.reducer != "replace" or not (is_strict or field.default)


def _listed(choices: list[str]) -> str:
    return ", ".join(map(quoted, choices[:_MOST_SHOWN])) + (", …" if choices[_MOST_SHOWN:] else "")


def _one_of(place: str, text: str) -> Fix | None:
    if not (either := _EITHER.search(text)):
        return None
    test = f"{'in' if either[1] == '==' else 'not in'} [{', '.join(re.findall(_TEXT, either[2]))}]"
    mended = f"{text[: either.start()].rstrip()} {test}{text[either.end() :]}"
    return Fix(f"Use `{test}`", "change", (place, mended))


def _comparing(place: str, text: str, name: str, choice: str) -> Fix | None:
    uses = list(re.finditer(rf"""(\bnot\s+)?(?<![\w"']){re.escape(name)}(?![\w"'])""", text))
    if len(uses) != 1 or text[: uses[0].start()].endswith("."):
        return None
    test = f"{name} {'!=' if uses[0][1] else '=='} {quoted(choice)}"
    return Fix(
        f"Use `{test}`", "change", (place, text[: uses[0].start()] + test + text[uses[0].end() :])
    )


def _respelling(place: str, text: str, old: str, new: str | None) -> Fix | None:
    mended = re.sub(rf"""(["']){re.escape(old)}\1""", lambda _: quoted(new or old), text)
    return Fix(f"Use {quoted(new)}", "change", (place, mended)) if new and mended != text else None


def _held(draft: Draft) -> defaultdict[str, list[str | None]]:
    """The texts that each field can be given. None stands for any text."""
    held: defaultdict[str, list[str | None]] = defaultdict(list)
    copies: list[tuple[str, str]] = []
    for node in draft.nodes:
        match node:
            case AskNode(into=name, choices=choices):
                held[name] += choices or [None]
            case ModelNode(outputs=outputs) if outputs:
                for output in outputs:
                    held[output.field] += output.choices or [None]
            case SetNode(sets=sets):
                for each in sets:
                    with suppress(ExpressionError):
                        value = parse(each.value).tree
                        held[each.field] += _texts(value)
                        if source := field_of(value):
                            copies.append((each.field, source))
            case PythonNode(code=code):
                used = python_usage(code)
                for name in draft.field_named if used.certain is None else dict(used.returned):
                    held[name].append(None)
            case _:
                for name in usage.written(draft, node).values():
                    held[name].append(None)
    shown = {name for example in draft.examples for name in example.input}
    for field in draft.fields:
        if field.input or field.name in shown:
            held[field.name].append(None)
        elif isinstance(field.default, str) and field.default:
            held[field.name].append(field.default)
    for name, source in copies:
        held[name] = list(dict.fromkeys([*held[name], *held[source]]))
    return held


def _texts(value: ast.expr) -> list[str | None]:
    match value:
        case ast.Constant(str(text)):
            return [text]
        case ast.IfExp(_, first, second):
            return _texts(first) + _texts(second)
    return [None]


def _tests(tree: ast.expr) -> Iterator[tuple[ast.expr, str, Callable[[str, str], bool]]]:
    """Each part of an expression that is tested against a written text, that text, and the test."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(subject, [ast.Eq() | ast.NotEq()], [ast.Constant(str(wanted))]):
                yield subject, wanted, operator.eq
            case ast.Compare(ast.Constant(str(wanted)), [ast.Eq() | ast.NotEq()], [subject]):
                yield subject, wanted, operator.eq
            case ast.Compare(ast.Constant(str(wanted)), [ast.In() | ast.NotIn()], [subject]):
                yield subject, wanted, operator.contains
            case ast.Compare(subject, [ast.In() | ast.NotIn()], [among]):
                texts = (each for item in vars(among).get("elts", ()) for each in _texts(item))
                yield from ((subject, each, operator.eq) for each in texts if each)
            case ast.Call(
                ast.Attribute(subject, "startswith" | "endswith" as method),
                [ast.Constant(str(wanted))],
            ):
                yield subject, wanted, getattr(str, method)


def _subject(node: ast.expr) -> tuple[str, Callable[[str], str]]:
    """The field that is tested, and what is done to its text first."""
    match node:
        case ast.Call(ast.Attribute(inner, method), []) if method in _RESPELLING:
            name, first = _subject(inner)
            return name, lambda text: getattr(first(text), method)()
    return field_of(node) or "", str
