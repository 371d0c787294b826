"""Inputs that make an agent do what a check warns of."""

from __future__ import annotations

from typing import Any

from langchain_core.tools import BaseTool

from graphstep.compat.agents import pattern_of
from graphstep.compat.middleware import (
    PIIMiddleware,
    SummarizationMiddleware,
    summary_keep,
    summary_trigger,
)
from graphstep.models.offline.arguments import finder
from graphstep.views import Json

_PERSONAL = (
    "customer@example.com",
    "4111 1111 1111 1111",
    "192.0.2.17",
    "00:00:5E:00:53:01",
    "https://example.com/account",
    "13800138000",
    "202-555-0143",
)
"""Made-up values, of the kinds that detectors look for."""
_BY_KIND = dict(zip(("email", "credit_card", "ip", "mac_address", "url"), _PERSONAL, strict=False))
_BY_NAME = {
    "city": "Shanghai",
    "order": "B123",
    "expression": "19 - 15",
    "email": _PERSONAL[0],
    "to": _PERSONAL[0],
}
_MOST_MESSAGES = 400
_MOST_CHARACTERS = 2_000_000
_FILLER = "Here is some more about that. "


def saying(*texts: str) -> Json:
    """A conversation that the user ends, with turns taken backwards from there."""
    roles = ("user", "assistant")
    turns = [{"role": roles[n % 2], "content": text} for n, text in enumerate(reversed(texts))]
    return {"messages": turns[::-1]}


def asking_for(tool: BaseTool, text: str | None = None) -> Json:
    """A request to use a tool. `text` goes in place of the argument that could hold it."""
    holder = text and argument_for(tool, text)
    values = [
        f'"{text}"' if name == holder else _example(name, schema)
        for name, schema in tool.args.items()
        if name == holder or "default" not in schema
    ]
    details = f" for {' with '.join(values)}" if values else ""
    return saying(f"Please {tool.name.replace('_', ' ')}{details}.")


def argument_for(tool: BaseTool, text: str) -> str | None:
    """An argument of a tool in which a model might well put this text."""
    for name, schema in tool.args.items():
        find = finder(name)
        if schema.get("type") == "string" and "enum" not in schema and (not find or find(text)):
            return name
    return None


def _example(name: str, schema: Json) -> str:
    if schema.get("type") in ("integer", "number"):
        number = max(schema.get("minimum", 3), min(3, schema.get("maximum", 3)))
        return f"{name.replace('_', ' ')} {number}"
    known = (value for word, value in _BY_NAME.items() if word in name.split("_"))
    return str(next(iter(schema.get("enum", known)), '"example"'))


def personal_value(layer: PIIMiddleware[Any, Any]) -> str | None:
    """Something that a PII layer would catch, if we have such a thing."""
    if layer.pii_type in _BY_KIND:
        return _BY_KIND[layer.pii_type]
    # A user's own detector function is not ours to call, but a pattern can be tried.
    pattern = pattern_of(layer)
    return next((value for value in _PERSONAL if pattern and pattern.search(value)), None)


def long_chat(layer: SummarizationMiddleware[Any, Any], opening: str) -> Json | None:
    """A conversation so long that a layer summarises its opening, if that is a sane size."""
    clause = _clauses(summary_trigger(layer))[0]
    window = (getattr(layer.model, "profile", None) or {}).get("max_input_tokens", 0)
    sizes = {"messages": 0.0, "tokens": 0.0}
    for kind, value in [*clause.items(), summary_keep(layer)]:
        kind, value = ("tokens", value * window) if kind == "fraction" else (kind, value)
        sizes[kind] = max(sizes[kind], value)
    turns, characters = int(sizes["messages"]) // 2 * 2 + 2, int(sizes["tokens"] * 5)
    if turns > _MOST_MESSAGES or characters > _MOST_CHARACTERS:
        return None
    # The bulk comes last, since only the end of what is summarised reaches the model.
    chat = [opening, *(f"This is message {n + 2}." for n in range(turns - 1))]
    return saying(*chat, "Thank you. " + _FILLER * (characters // len(_FILLER)))


def _clauses(trigger: Any) -> list[dict[str, float]]:
    each = trigger if isinstance(trigger, list) else [trigger]
    return [dict([one]) if isinstance(one, tuple) else dict(one) for one in each]
