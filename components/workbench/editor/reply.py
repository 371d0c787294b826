"""A reply that the user composes in a model's place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from components.workbench.forms import Form
from graphstep import views

_KINDS: dict[str, Any] = {
    "string": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
}


@dataclass
class Reply:
    key: str
    """Tells the call that it answers from a later one."""
    request: views.ModelCall
    calls: list[tuple[str, Form]] = field(default_factory=list)
    """Each tool's name, and the form of its arguments."""
    added: int = 0

    def __post_init__(self) -> None:
        self.tools = dict(offered_tools(self.request.tools))

    def add_call(self, tool: str) -> None:
        self.added += 1
        self.calls.append((tool, Form(f"call{self.added}", self.tools[tool])))

    def value(self, typed: Mapping[str, str]) -> views.Json:
        """The typed reply, or None if a form has a mistake, which that form then shows."""
        calls = []
        for tool, form in self.calls:
            form.take(typed)
            args = form.value()
            if not isinstance(args, dict | None):
                form.errors[form.name] = 'The arguments must be an object, such as {"amount": 10}.'
            for entry in () if form.as_json else form.fields:
                if entry.required and entry.name not in args:
                    needed = "The tool needs this. To leave it out, use JSON."
                    form.errors.setdefault(form.box(entry), needed)
            calls.append({"name": tool, "args": args or {}})
        if any(form.errors for _, form in self.calls):
            return None
        return {"content": typed.get("content", ""), "tool_calls": calls}


def offered_tools(tools: Iterable[views.Json]) -> Iterator[tuple[str, tuple[views.Field, ...]]]:
    """The name and the parameters of each tool. Every provider wraps them in its own way."""
    for tool in tools:
        match tool:
            case {"function": dict(inner)} | {"toolSpec": dict(inner)}:
                yield from offered_tools([inner])
            case {"function_declarations": list(several)}:
                yield from offered_tools(several)
            case (
                {"name": str(name), "parameters": dict(schema)}
                | {"name": str(name), "input_schema": dict(schema)}
                | {"name": str(name), "inputSchema": {"json": dict(schema)}}
            ):
                required, known = schema.get("required") or (), schema.get("properties") or {}
                yield name, tuple(_field(key, part, key in required) for key, part in known.items())
            case {"name": str(name)}:
                yield name, ()


def _field(name: str, schema: views.Json, required: bool) -> views.Field:
    schema = schema if isinstance(schema, dict) else {}
    match schema.get("anyOf"):
        case [dict(only), {"type": "null"}]:
            schema = only | schema
    kind = schema["type"] if isinstance(schema.get("type"), str) else ""
    return views.Field(
        name,
        "choice" if schema.get("enum") else _KINDS.get(kind, "json"),
        kind,
        required,
        schema.get("default"),
        tuple(schema.get("enum") or ()),
        str(schema.get("description") or ""),
    )
