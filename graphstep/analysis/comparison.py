"""Comparing two runs. Ids and timings are no difference."""

from __future__ import annotations

import difflib
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from graphstep.analysis import views
from graphstep.analysis.anonymous import Anonymous
from graphstep.analysis.changes import changes
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.messages import in_words, is_conversation, message_view, written_messages
from graphstep.analysis.request_parting import request_parting
from graphstep.analysis.values import PAGE_MESSAGES
from graphstep.common.paging import paged
from graphstep.compat import channels
from graphstep.engine.history import COMPLETED, upto
from graphstep.engine.states import shown_name
from graphstep.engine.values.equality import alike, common_start, gist, same
from graphstep.engine.values.spelling import one_line
from graphstep.storage.journal import Event
from graphstep.views import Change, Topology

_CHANGE_LIMIT = 30
_PREVIEW_LENGTH = 200


def compare(first: Inspector, second: Inspector) -> views.Comparison:
    pairs = zip(first.history.events, second.history.events, strict=False)
    common = list(itertools.takewhile(lambda pair: pair[0].run_id == pair[1].run_id, pairs))
    seq = common[-1][0].seq if common else 0
    one, other = first.topology(), second.topology()
    nodes = {node.name: node for node in (*other.nodes, *one.nodes)}
    edges = {(edge.source, edge.target): edge for edge in (*other.edges, *one.edges)}
    parting = _parting(first, second, seq)
    return views.Comparison(
        (_side(first, seq), _side(second, seq)),
        one if one == other else Topology(tuple(nodes.values()), tuple(edges.values())),
        upto(first.history.snapshots, seq),
        parting,
        request_parting(first, second, seq, parting),
    )


def compare_states(
    first: Inspector, second: Inspector, at: tuple[int, int], page: int | None
) -> views.StatePair:
    one, other = (side.values(index) for side, index in zip((first, second), at, strict=True))
    keys, anonymous = list({**one, **other}), Anonymous(first, second)
    talks = [key for key in keys if is_conversation(one.get(key) or other.get(key))]
    talk = "messages" if "messages" in talks else next(iter(talks), None)
    rows = _aligned(_messages(one, talk), _messages(other, talk), anonymous)
    if page is None:
        page = next((n for n, (_, _, agree) in enumerate(rows) if not agree), 0) // PAGE_MESSAGES
    page, pages = paged(len(rows), PAGE_MESSAGES, page)
    shown = [
        views.MessagePair((a and message_view(a), b and message_view(b)), agree)
        for a, b, agree in rows[page * PAGE_MESSAGES : (page + 1) * PAGE_MESSAGES]
    ]
    paths = (first.boundary(at[0]).get("path", ""), second.boundary(at[1]).get("path", ""))
    return views.StatePair(
        paths, tuple(_key(key, one, other, anonymous) for key in keys), tuple(shown), page, pages
    )


def _side(inspector: Inspector, since: int) -> views.Side:
    history = inspector.history
    edits = [
        change
        for fork in history.forks
        if fork.seq > since and fork["edits"]
        for change in inspector.effects(history.shown_at(fork))[0].changes
    ]
    return views.Side(
        inspector.resources.runs.card(inspector.run_id),
        len(history.snapshots),
        Counter(step["name"] for step in history.completed.values()),
        tuple(history.edges),
        len(history.model_calls),
        sum(call["origin"] == "replayed" for call in history.model_calls),
        sum(len(step.get("tools", ())) for step in history.steps),
        history.totals["input_tokens"],
        history.totals["output_tokens"],
        history.seconds,
        tuple(edits[:_CHANGE_LIMIT]),
    )


def _parting(first: Inspector, second: Inspector, since: int) -> views.Parting | None:
    """Tasks are matched by key, so the order in which parallel ones ended does not count."""
    sides, anonymous = (first, second), Anonymous(first, second)
    steps = [_steps(side, since) for side in sides]
    for pair in itertools.zip_longest(*(each.values() for each in steps)):
        for side, step in enumerate(pair):
            if step is None:
                continue
            twin = steps[1 - side].get(step["key"])
            if twin is None:
                rivals = [s for s in steps[1 - side].values() if s["key"] not in steps[side]]
                return _parted(sides, side, step, rivals[0] if rivals else None, None)
            one, other = (step, twin) if side == 0 else (twin, step)
            if found := _differences(_outcome(first, one), _outcome(second, other), anonymous):
                return _parted(sides, side, step, twin, found)
    return None


def _parted(
    sides: Sequence[Inspector],
    side: int,
    step: Event,
    other: Event | None,
    found: tuple[Change, ...] | None,
) -> views.Parting:
    events = (step, other) if side == 0 else (other, step)
    history = sides[side].history
    number = sum(done.seq < step.seq for done in history.completed.values()) + 1
    is_input = step.kind == "entry" and found is not None
    nodes = ["" if event is None else event["name"] for event in events]
    at = [
        len(each.history.snapshots) - 1 if event is None else each.history.shown_at(event)
        for each, event in zip(sides, events, strict=True)
    ]
    kind: Any = "input" if is_input else "path" if found is None else "output"
    return views.Parting(number - is_input, kind, (nodes[0], nodes[1]), (at[0], at[1]), found or ())


def _steps(inspector: Inspector, since: int) -> dict[str, Event]:
    """Each task's last step, in the order of their ending."""
    events = inspector.history.events
    ended = [event for event in events[upto(events, since) :] if event.kind in ("step", "entry")]
    last = {event["key"]: event for event in ended}
    return dict(sorted(last.items(), key=lambda item: item[1].seq))


def _outcome(inspector: Inspector, step: Event) -> dict[str, Any]:
    if step["outcome"] not in COMPLETED:
        return {"outcome": step.get("error") or step["outcome"]}
    written: dict[str, list[Any]] = {}
    for key, value in inspector.states.writes(step):
        if key in step["wrote"] or key == channels.RETURN:
            written.setdefault(shown_name(key), []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in written.items()}


def _differences(
    one: dict[str, Any], other: dict[str, Any], anonymous: Anonymous
) -> tuple[Change, ...]:
    found: list[Change] = []
    for key in {**one, **other}:
        before, after = ({key: side[key]} if key in side else {} for side in (one, other))
        if (pair := _unlike(before, after, anonymous)) is None:
            continue
        said = [list(written_messages(side.get(key, []), "")) for side in (one, other)]
        if not all(said):
            found += changes(*pair, _CHANGE_LIMIT)[0]
            continue
        found += [
            Change(
                key,
                "added" if a is None else "removed" if b is None else "changed",
                "",
                a and message_view(a),
                b and message_view(b),
            )
            for a, b, agree in _aligned(said[0], said[1], anonymous)
            if not agree
        ]
    return tuple(found[:_CHANGE_LIMIT])


def _unlike(
    one: dict[str, Any], other: dict[str, Any], anonymous: Anonymous
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The two without their ids, if they then still differ."""
    if same(one, other):
        return None
    pair = anonymous.pair(one, other)
    return None if alike(*pair) else pair


def _key(
    key: str, one: dict[str, Any], other: dict[str, Any], anonymous: Anonymous
) -> views.KeyPair:
    before, after = ({key: side[key]} if key in side else {} for side in (one, other))
    pair = _unlike(before, after, anonymous)
    previews = [_preview(side[key]) if key in side else (None, True) for side in (one, other)]
    inside = before and after and not all(whole for _, whole in previews)
    found = changes(*pair, _CHANGE_LIMIT)[0] if pair and inside else ()
    return views.KeyPair(shown_name(key), (previews[0][0], previews[1][0]), pair is None, found)


def _preview(value: Any) -> tuple[str | None, bool]:
    if is_conversation(value):
        return in_words(value, _PREVIEW_LENGTH), True
    return one_line(value, _PREVIEW_LENGTH)


def _messages(state: dict[str, Any], key: str | None) -> list[Any]:
    value = state.get(key or "")
    return value if isinstance(value, list) and is_conversation(value) else []


def _aligned(one: list[Any], other: list[Any], anonymous: Anonymous) -> list[tuple[Any, Any, bool]]:
    """Messages side by side: by id where both have it, else by what they say."""
    start = common_start(one, other)
    before, one, other = [(each, each, True) for each in one[:start]], one[start:], other[start:]
    ids = [[message_view(message, 0).id for message in side] for side in (one, other)]
    shared = (set(ids[0]) & set(ids[1])) - {""}
    texts = [[gist(anonymous(message)) for message in side] for side in (one, other)]
    marks = [
        [name if name in shared else text for name, text in zip(names, side, strict=True)]
        for names, side in zip(ids, texts, strict=True)
    ]
    return before + [
        (
            None if a is None else one[a],
            None if b is None else other[b],
            None not in (a, b) and texts[0][a] == texts[1][b],
        )
        for _, a1, a2, b1, b2 in difflib.SequenceMatcher(None, marks[0], marks[1]).get_opcodes()
        for a, b in itertools.zip_longest(range(a1, a2), range(b1, b2))
    ]
