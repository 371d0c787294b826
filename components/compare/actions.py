"""What each control of the Compare page does."""

from __future__ import annotations

from components.compare.pair import SIDES, Pair
from components.graph_picker import DEBUGGER, address
from components.screen.events import Event, Handlers

handlers = Handlers[Pair]()
on = handlers.on


def perform(pair: Pair, event: Event) -> None:
    pair.errors.clear()
    if event.action != "refresh":
        handlers.dispatch(pair, event)


@on("choose")
def _choose(pair: Pair, event: Event) -> None:
    pair.follow({side: run_id for side, run_id in event.typed.items() if run_id})


@on("swap")
def _swap(pair: Pair, event: Event) -> None:
    pair.follow(dict(zip(SIDES, reversed(pair.address.values()), strict=False)))


@on("look")
def _look(pair: Pair, event: Event) -> None:
    if pair.comparison:
        pair.look_at([int(index) for index in event.value.split()])


@on("page")
def _turn_page(pair: Pair, event: Event) -> None:
    pair.page = int(event.value)


@on("open")
def _open_in_debugger(pair: Pair, event: Event) -> None:
    side = int(event.value)
    if run := (pair.first, pair.second)[side]:
        query = {"run": run.card.id, "step": pair.places[side].name(pair.at[side])}
        pair.leaves_for = DEBUGGER, address(run.project, run.card.graph) | query
