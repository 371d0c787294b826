"""Names for the runs in a picker, which say what tells each from the others."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from os.path import commonprefix

from components.graph_picker import graph_name
from components.markup import compact, own_title
from graphstep.views import Json, RunCard

_SHARED_LETTERS = 24
_VALUE_LETTERS = 40
_MOST_SETTINGS = 2


def labels(cards: Sequence[RunCard], settings: Mapping[str, Json]) -> dict[str, str]:
    """A label for each run's id, no two alike. `settings` has what some of the runs were given."""
    one_graph = len({card.graph for card in cards}) == 1
    titles = _without_shared_start([card.title for card in cards if not card.parent])
    found = {}
    for card in cards:
        title = f"↳ {own_title(card.title)}" if card.parent else titles[card.title]
        found[card.id] = title if one_graph else f"{graph_name(card.graph)} · {title}"
    for twins in _alike(cards, found):
        given = {card.id: dict(_leaves(settings[card.id])) for card in twins if card.id in settings}
        for run_id, words in _differences(given).items():
            found[run_id] += words
    facts: list[Callable[[RunCard], str]] = [
        lambda card: f"of {card.title.partition(' ↳ ')[0]}" if card.parent else "",
        lambda card: card.status,
        lambda card: f"to step {card.steps}",
        lambda card: time.strftime("%b %d, %H:%M:%S", time.localtime(card.created)),
        lambda card: card.id,
    ]
    for fact in facts:
        for twins in _alike(cards, found):
            if len(set(map(fact, twins))) > 1:
                found |= {card.id: f"{found[card.id]} · {fact(card)}" for card in twins}
    return found


def _alike(cards: Sequence[RunCard], found: Mapping[str, str]) -> list[list[RunCard]]:
    groups = defaultdict(list)
    for card in cards:
        groups[found[card.id]].append(card)
    return [group for group in groups.values() if len(group) > 1]


def _without_shared_start(texts: Sequence[str]) -> dict[str, str]:
    """A narrow box shows only a text's start, so a long one that texts share is left out."""
    groups = defaultdict(set)
    for text in texts:
        groups[text[:_SHARED_LETTERS]].add(text)
    shortened: dict[str, str] = {}
    for group in groups.values():
        shared = commonprefix(list(group)) if len(group) > 1 else ""  # noqa: RUF071
        cut = shared.rfind(" ") + 1 or max(len(shared) - 4, 0)
        shortened |= {text: f"…{text[cut:]}" if cut else text for text in group}
    return shortened


def _leaves(value: Json, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}/{key}")
    elif value is not None:
        yield path, value if isinstance(value, str) else compact(value)


def _differences(given: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    words = dict.fromkeys(given, "")
    paths = dict.fromkeys(path for leaves in given.values() for path in leaves)
    differing = [path for path in paths if len({each.get(path) for each in given.values()}) > 1]
    for path in differing[:_MOST_SETTINGS]:
        texts = {run_id: leaves.get(path, "not set") for run_id, leaves in given.items()}
        short = _without_shared_start(list(texts.values()))
        for run_id, text in texts.items():
            words[run_id] += f" · {path.rpartition('/')[2]} {short[text][:_VALUE_LETTERS]}"
    return words
