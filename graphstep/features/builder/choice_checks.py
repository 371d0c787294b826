"""Comparisons with a text that a field never holds, which silently take the other branch."""

from __future__ import annotations

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import ExpressionError, field_of, parse
from graphstep.features.builder.model import AskNode, Draft, ModelNode, PythonNode, SetNode
from graphstep.features.builder.python_usage import python_usage
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.features.codegen.python import quoted

_RESPELLING = ("lower", "upper", "casefold", "title", "capitalize", "strip")
_MOST_SHOWN, _MOST_FINDINGS = 6, 20


def choice_findings(draft: Draft) -> Iterator[Flaw]:
    held, count = _held(draft), 0
    for place, node, target, text in usage.expressions(draft):
        for subject, wanted, matches in _tests(text):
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
            if (count := count + 1) > _MOST_FINDINGS:
                return
            guesses = get_close_matches(wanted.casefold(), by_case, 1, 0.5)
            near = near or (by_case[guesses[0]] if guesses else None)
            shown = ", ".join(map(quoted, choices[:_MOST_SHOWN]))
            more = ", …" if choices[_MOST_SHOWN:] else ""
            message = f"{quoted(wanted)} matches no value of `{name}`: {shown}{more}."
            yield finding(place, message, node, target, _respelling(place, text, wanted, near))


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


def _tests(text: str) -> Iterator[tuple[ast.expr, str, Callable[[str, str], bool]]]:
    """Each part of an expression that is tested against a written text, that text, and the test."""
    try:
        tree = parse(text).tree
    except ExpressionError:
        return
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
