"""A model call beside its variants, whose replies are grouped by what they do."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from graphstep.analysis.costs import Price, cost_of, stored_prices
from graphstep.analysis.messages import message_view
from graphstep.analysis.request_changes import tool_spec
from graphstep.compat.model_settings import without_transport
from graphstep.engine.playground.prompts import is_system, words_of
from graphstep.features.playground.editing import NAME_FIELDS, prompt_change
from graphstep.features.playground.requests import Request
from graphstep.features.playground.views import Board, Group, Part, Reply, RequestEdit, Variant
from graphstep.models.providers.running import is_paid
from graphstep.storage.journal import Event
from graphstep.views import Change


def board(request: Request, number: int) -> Board:
    event, settings, shown = request.site.event, json.loads(request.texts[0]), request.shown
    has_prompt = bool(shown) and is_system(shown[0])
    prices = stored_prices(request.run.reader.resources.database)
    by_variant: dict[str, list[Event]] = defaultdict(list)
    if not request.site.held:
        by_variant[""].append(event)
    for sample in samples_of(request):
        by_variant[sample["variant"]].append(sample)
    return Board(
        number,
        event["name"],
        event["model"],
        words_of(shown[0]) if has_prompt else "",
        tuple(_part(index, message) for index, message in enumerate(shown))[has_prompt:],
        {spec["name"]: spec for spec in map(tool_spec, settings.get("tools") or ())},
        {
            name: value
            for name, value in without_transport(settings).items()
            if name not in ("tools", *NAME_FIELDS) and not name.startswith("_")
        },
        is_paid(settings),
        tuple(_variant(request, name, calls, prices) for name, calls in by_variant.items()),
    )


def samples_of(request: Request) -> list[Event]:
    with request.run.reader:
        samples = list(request.run.reader.history.samples)
    return [each for each in samples if each["request"] == request.site.event["request"]]


def edit_in(value: Mapping[str, Any]) -> RequestEdit:
    """The edit that a stored sample was made with."""
    fields = value.get("edit", {})
    return RequestEdit(**fields | {"added": tuple(map(tuple, fields.get("added", ())))})


def reply_in(call: Event, value: Mapping[str, Any]) -> Reply:
    message = message_view(value["replies"][0]) if value["replies"] else None
    return Reply(call.seq if call.kind == "sample" else 0, message, call.get("error", ""))


def _part(index: int, message: Any) -> Part:
    view = message_view(message, 0)
    notes = [f"calls {call.name}" for call in view.tool_calls]
    notes += [each.name or each.kind for each in view.attachments]
    return Part(index, view.type, words_of(message), ", ".join(notes) or view.name)


def _variant(
    request: Request, name: str, calls: Sequence[Event], prices: Mapping[str, Price]
) -> Variant:
    values = [request.run.reader.resources.value(call) for call in calls]
    groups: dict[str, list[Reply]] = defaultdict(list)
    for reply in map(reply_in, calls, values):
        groups[_what_it_does(reply)].append(reply)
    largest_first = sorted(groups.items(), key=lambda group: -len(group[1]))
    costs, edit = [cost_of(call, prices) for call in calls], edit_in(values[0])
    return Variant(
        name,
        calls[0]["model"],
        edit,
        tuple(Change(*fields) for fields in values[0].get("changes", ())),
        tuple(Group(does, tuple(replies)) for does, replies in largest_first),
        len(calls),
        sum(call["tokens"]["input_tokens"] for call in calls),
        sum(call["tokens"]["output_tokens"] for call in calls),
        sum(call["seconds"] for call in calls),
        None if None in costs else sum(cost or 0.0 for cost in costs),
        prompt_change(request.shown, edit) is not None,
    )


def _what_it_does(reply: Reply) -> str:
    if (message := reply.message) is None:
        return "fails"
    if broken := [call.name for call in message.tool_calls if call.error]:
        return f"garbles its call of `{broken[0]}`"
    if called := Counter(sorted(call.name for call in message.tool_calls)):
        names = (f"`{name}`" + f" ×{count}" * (count > 1) for name, count in called.items())
        return f"calls {' and '.join(names)}"
    if message.is_cut:
        return "is cut off"
    return "answers" if message.text.strip() or message.attachments else "says nothing"
