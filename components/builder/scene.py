"""What the builder shows, as parts of HTML and a drawing."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from components.builder.layout import picture
from components.builder.state import Builder, drafts
from components.lab.composer import stacks
from components.markup import render
from components.screen.mount import Scene, url_of
from graphstep.features.builder.files import DRAFT, starters
from graphstep.features.builder.views import CheckedDraft, Flaw, Palette
from graphstep.features.codegen.presets import PRESETS
from graphstep.views import Json

_MOST_FLAWS = 30
_KINDS = {
    "set": "Set fields",
    "model": "Call the model",
    "ask": "Ask a person",
    "tools": "Run tools",
    "agent": "Agent",
    "subgraph": "Subgraph",
    "python": "Python function",
}
_TYPES = {
    "text": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "yes or no",
    "texts": "list of texts",
    "list": "list",
    "object": "object",
    "messages": "messages",
}


@cache
def _offer() -> Palette:
    return drafts().offer()


def scene(builder: Builder) -> Scene:
    reading = builder.opened.reading
    values: dict[str, Any] = {
        "builder": builder,
        "draft": builder.draft,
        "reading": reading,
        "offer": _offer(),
        "kinds": _KINDS,
        "types": _TYPES,
        "starters": starters(),
        "saved": drafts().saved(),
        "typed": _typed,
        "flaws": {flaw.place: flaw for flaw in reversed(reading.flaws)},
        "listed": reading.flaws[:_MOST_FLAWS],
        "presets": PRESETS,
        "saved_stacks": lambda: stacks().saved(),
        "source": lambda: drafts().source(builder.draft),
        "share": builder.link and f"{url_of('builder')}?shared={builder.link}",
        "most_bytes": DRAFT.most_bytes,
    }
    names = ("bar", "rail", "checks", "tools", "main", "menus", "message")
    parts = {name: render(f"builder/{name}", **values) for name in names}
    parts["zoom"] = render("zoom")
    if builder.view == "build":
        parts["drawing"] = picture(reading.topology)
    data: dict[str, object] = {
        "view": builder.view,
        "holds": repr(builder.opened.saved or builder.opened.origin),
        "selected": builder.selected,
        "marks": _marks(reading),
        "focus": builder.focus,
        "graph": f"draft-{builder.openings}",
        "download": builder.download,
    }
    return Scene(parts, data)


def _marks(reading: CheckedDraft) -> list[dict[str, object]]:
    worst: dict[object, Flaw] = {
        (flaw.node, flaw.target) if flaw.target else flaw.node: flaw
        for flaw in reversed(reading.flaws)
        if flaw.node and reading.draft["nodes"]
    }
    return [
        {"on": on, "style": "bad" if is_bad else "wait", "badge": "!" if is_bad else "?"}
        for on, flaw in worst.items()
        for is_bad in [flaw.blocks or flaw.fails]
    ]


def _typed(field: Json, value: Json) -> str:
    """A value as `edits.typed_value` would read it back."""
    match field["type"], value:
        case _, None:
            return ""
        case "text", str():
            return value or '""'
        case "messages", [{"role": "user", "content": str(text)}] if not text.startswith("["):
            return text
    return json.dumps(value, ensure_ascii=False)
