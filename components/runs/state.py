"""What one browser tab's list of runs is filtered by, and which page of it is in view."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from components.graph_picker import graph_name
from components.screen.state import Screen
from graphstep.common.paging import paged
from graphstep.views import RunCard

RUNS_A_PAGE = 25
FILTERS = ("text", "graph", "status")


@dataclass(frozen=True)
class Listing:
    rows: Sequence[tuple[RunCard, int]]
    """The runs of one page, each with how many sources above it it is a fork of."""
    page: int
    pages: int
    matches: int
    graphs: Counter[str]
    statuses: Counter[str]
    """These count what each choice would leave, given the other filters."""


@dataclass(kw_only=True)
class RunsScreen(Screen):
    filters: dict[str, str] = field(default_factory=dict)
    page: int = 0
    until: float | None = None
    """Runs made after this time are left out, so that later pages hold still as runs arrive."""
    asking: tuple[str, str] | None = None
    """`rename` or `delete`, and the id of the run that this is asked about."""
    resets: int = 0
    """It rises when the filters change by other means than their boxes."""

    @property
    def address(self) -> dict[str, str]:
        return self.filters

    def follow(self, query: Mapping[str, str]) -> None:
        if _filters_in(query) != self.filters:
            self.filter_by(query)
            self.resets += 1

    def filter_by(self, typed: Mapping[str, str]) -> None:
        self.filters, self.page, self.until = _filters_in(typed), 0, None

    def listing(self, cards: Sequence[RunCard]) -> Listing:
        """`cards` are all runs, the most recently used first."""
        text, graph, status = (self.filters.get(name, "") for name in FILTERS)
        if self.until is not None:
            cards = [card for card in cards if card.created <= self.until]
        if words := text.casefold().split():
            cards = [card for card in cards if _has(card, words)]
        names = {graph_id: graph_name(graph_id) for graph_id in {card.graph for card in cards}}
        of_graph = [card for card in cards if not graph or names[card.graph] == graph]
        found = [card for card in of_graph if not status or card.status == status]
        page, pages = paged(len(found), RUNS_A_PAGE, self.page)
        return Listing(
            _nested(found)[page * RUNS_A_PAGE : (page + 1) * RUNS_A_PAGE],
            page,
            pages,
            len(found),
            Counter(names[card.graph] for card in cards if not status or card.status == status),
            Counter(card.status for card in of_graph),
        )


def _filters_in(typed: Mapping[str, str]) -> dict[str, str]:
    return {name: typed[name] for name in FILTERS if typed.get(name, "").strip()}


def _has(card: RunCard, words: Sequence[str]) -> bool:
    """An id counts only from its start, since a short number is somewhere in many."""
    text = f"{card.title} {card.graph} {card.status} {card.origin}".casefold()
    return all(word in text or (len(word) > 3 and card.id.startswith(word)) for word in words)


def _nested(cards: Sequence[RunCard]) -> list[tuple[RunCard, int]]:
    """Each fork under its source, with its depth. A family is where its latest member was."""
    by_id = {card.id: card for card in cards}
    children: defaultdict[str | None, dict[str, RunCard]] = defaultdict(dict)
    for card in cards:
        member: RunCard | None = card
        while member:
            source = by_id.get(member.parent or "")
            siblings = children[source.id if source else None]
            if member.id in siblings:
                break
            siblings[member.id], member = member, source
    nested: list[tuple[RunCard, int]] = []
    pending = [(card, 0) for card in reversed(children[None].values())]
    while pending:
        nested.append(pending.pop())
        card, depth = nested[-1]
        if card.id in children:
            pending += [(fork, depth + 1) for fork in reversed(children[card.id].values())]
    return nested
