"""Values for a JSON schema, taken from what was said."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from . import language

Schema = dict[str, Any]

# What to look for, by the words in a property's name. The first that fits decides.
_FINDERS: list[tuple[str, Callable[[str], list[str]]]] = [
    ("date", language.dates),
    ("origin departure", language.origins),
    ("destination arrival", language.destinations),
    ("city cities location place town country", language.places),
    ("email recipient", language.emails),
    ("url link website", language.urls),
    ("phone mobile", language.phones),
    ("pattern glob", language.patterns),
    ("command", language.quoted),
    ("path file filename", language.paths),
    ("expression expr formula equation", language.expressions),
    ("ticker symbol currency", language.symbols),
    ("id order code sku", language.codes),
    ("name person customer", language.names),
]
_NEUTRAL_CHOICES = ("other", "general", "unknown", "neutral", "normal", "medium", "low", "none")
_ENDINGS = ("finish", "end", "__end__")
_VERDICTS = language.words("approved acceptable compliant passed ok good")
_GROUNDS = ("reason", "feedback", "critique")
_DEEPEST = 6


def finder(name: str) -> Callable[[str], list[str]] | None:
    """How to find a property's values in a text. None for free text, such as a query."""
    parts = language.words(name)
    return next((find for said, find in _FINDERS if parts & language.words(said)), None)


class Filler:
    """Fills one schema from one text. Each number or name in the text is used once."""

    def __init__(
        self,
        root: Schema,
        text: str,
        *,
        invent: bool = False,
        prose: str = "",
        glossary: Mapping[str, str] | None = None,
    ) -> None:
        """With `invent`, a required value that the text lacks gets a blank of its type.

        `prose` is what free-text properties are given, if not the text itself. `glossary`
        says what the choices of an enumeration stand for.
        """
        self._root, self._text, self._invent, self._prose = root, text, invent, prose or text
        self._glossary = glossary or {}
        self._meanings = language.meanings(text)
        self._is_verdict = invent and any(map(_is_verdict, root.get("properties", ())))
        self._numbers = language.numbers(text)
        self._used: set[str] = set()

    def fill(self) -> Any:
        return self._value("", self._root, True, 0)

    def _value(self, name: str, schema: Schema, required: bool, depth: int) -> Any:
        options = self._options(schema)
        real = [option for option in options if option.get("type") != "null"]
        if not real or depth > _DEEPEST:
            return None
        must = required and self._invent and len(real) == len(options)
        if choices := _choices(real):
            return self._choice(choices, required and len(real) == len(options))
        schema = real[0]
        match schema.get("type", "object" if "properties" in schema else "string"):
            case "object":
                return self._object(schema, depth) if required else None
            case "array":
                return self._array(name, schema, depth) or ([] if required else None)
            case "boolean" if self._invent and _is_verdict(name):
                return not language.bad_news(self._text)
            case "boolean":
                is_said = bool(self._meanings & (language.words(name) - {"is", "need"}))
                return is_said if required or is_said else None
            case "integer" | "number":
                return self._number(name, schema, required, must)
        found = self._string(name, schema, required)
        return "unknown" if found is None and must else found

    def _options(self, schema: Schema) -> list[Schema]:
        """The alternatives that a schema allows, with references followed."""
        if not isinstance(schema, dict):  # `true` allows anything
            return [{}]
        if "$ref" in schema:
            target = self._root
            for step in schema["$ref"].split("/")[1:]:
                target = target.get(step, {})
            return self._options(target)
        if several := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return [option for each in several for option in self._options(each)]
        if isinstance(schema.get("type"), list):
            return [schema | {"type": kind} for kind in schema["type"]]
        return [schema]

    def _object(self, schema: Schema, depth: int) -> dict[str, Any]:
        required = schema.get("required", ())
        values = {}
        for name, inner in schema.get("properties", {}).items():
            value = self._value(name, inner, name in required, depth + 1)
            if value is not None or (name in required and self._invent):
                values[name] = value
        return values

    def _array(self, name: str, schema: Schema, depth: int) -> list[Any]:
        items = self._options(schema.get("items", {}))
        if choices := _choices(items):
            return self._ranked(choices, self._meanings)[: schema.get("maxItems")]
        if items[0].get("type") in ("integer", "number"):
            return [self._number(name, items[0], True, False) for _ in list(self._numbers)]
        if items[0].get("type") == "string" and name in ("steps", "plan", "tasks"):
            return language.steps(self._text)[: schema.get("maxItems")]
        if items[0].get("type") == "string" and (find := finder(name)):
            return find(self._text)
        only = self._value(name, items[0], True, depth + 1) if depth < _DEEPEST - 1 else None
        return [] if only is None else [only] * max(1, schema.get("minItems", 1))

    def _ranked(self, choices: list[tuple[Any, str]], meanings: set[str]) -> list[Any]:
        """The choices that the text speaks of, the likeliest first."""
        scores = [
            2 * len(meanings & language.words(str(value)))
            + len(meanings & language.words(f"{description} {self._glossary.get(str(value), '')}"))
            + 2 * (value in self._numbers)
            for value, description in choices
        ]
        ranked = sorted(zip(scores, choices, strict=True), key=lambda pair: -pair[0])
        return [value for score, (value, _) in ranked if score]

    def _choice(self, choices: list[tuple[Any, str]], required: bool) -> Any:
        values = [value for value, _ in choices]
        endings = [value for value in values if str(value).lower() in _ENDINGS]
        if endings and self._invent:
            return self._next_worker([c for c in choices if c[0] not in endings]) or endings[0]
        if ranked := self._ranked(choices, self._meanings):
            return ranked[0]
        neutral = (value for value in values if str(value).lower() in _NEUTRAL_CHOICES)
        return next(neutral, values[0]) if required else None

    def _next_worker(self, workers: list[tuple[Any, str]]) -> Any:
        """As a supervisor: the first worker that the task calls for and that has not reported."""
        task = language.meanings(self._text.partition("\n")[0])
        names = [name for name, _ in workers]
        wanted = self._ranked(workers, task) or names[:1]
        reported = language.reports(self._text)
        return next((name for name in names if name in wanted and name not in reported), None)

    def _number(self, name: str, schema: Schema, required: bool, must: bool) -> float | None:
        whole = schema["type"] == "integer"
        if finder(name) is language.codes and (
            ids := re.findall(r"\d{1,30}", " ".join(language.codes(self._text)))
        ):
            return int(ids[0])
        # An optional number is given only if it is spoken of: `days` in "for 3 days".
        is_wanted = required or self._invent or bool(self._meanings & language.words(name))
        number = self._numbers.pop(0) if self._numbers and is_wanted else None
        if self._invent and (number is not None or must):
            number = _within(number or 0, schema)
        if number is None:
            return None
        return math.ceil(number) if whole or number == int(number) else number

    def _string(self, name: str, schema: Schema, required: bool) -> str | None:
        find = finder(name) or (language.emails if name == "to" else None)
        if find:
            unused = [found for found in find(self._text) if found not in self._used]
            self._used.update(unused[:1])
            if unused or find is not language.names:
                return unused[0] if unused else None
        if not required:
            return None
        if self._is_verdict and name in _GROUNDS:
            trouble = language.bad_news(self._text)
            grounds = f"The trouble is here. {trouble}" if trouble else "I see nothing wrong."
            return language.clip(grounds, schema.get("maxLength", 300))
        said = language.quoted(self._text) or [_topic(name, self._prose)]
        return said[0][: schema.get("maxLength")]


def _is_verdict(name: str) -> bool:
    return bool(language.words(name) & _VERDICTS)


def _choices(options: list[Schema]) -> list[tuple[Any, str]]:
    """Each value that an enumeration allows, with its own description if it has one."""
    choices: list[tuple[Any, str]] = []
    for option in options:
        values = option.get("enum") or ([option["const"]] if "const" in option else [])
        description = option.get("description", "") if len(values) == 1 else ""
        choices += [(value, description) for value in values]
    return choices


def _within(number: float, schema: Schema) -> float:
    """A tool's arguments are passed on as said, but structured output has to validate."""
    step = 1 if schema["type"] == "integer" else 0.01
    lowest = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + step)
    highest = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - step)
    return float(min(max(number, lowest), highest))


def _topic(name: str, text: str) -> str:
    """Free text. A search gets what is sought, without the words that ask for it."""
    if name in ("q", "query", "topic", "keyword", "keywords", "term"):
        asking = (
            r"(?i)^(please )?(search|look up|find|research|搜索|查找)( [\w ]{0,20}?\b(for|about))?"
        )
        text = re.sub(asking, "", text.strip()).strip(" .。") or text
    elif dictated := re.search(r"(?i)\bsaying (?:that )?(.+)", text):
        text = dictated[1]
    return language.clip(text, 300)
