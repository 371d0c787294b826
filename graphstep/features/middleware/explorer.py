"""The order explorer: one scenario under every order of a stack, grouped by outcome."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from langchain.agents import AgentState
from langchain_core.language_models import BaseChatModel

from graphstep.common.findings import HOOKS, Scenario
from graphstep.common.phrases import counted, short_name
from graphstep.compat.agents import Middleware, takes_part
from graphstep.compat.middleware import FilesystemFileSearchMiddleware, ShellToolMiddleware
from graphstep.errors import InputError
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.faults import troubled
from graphstep.features.middleware.observing import Observation, Replies, observe
from graphstep.features.middleware.orders import LayerPair, Order, Orders, Swapped
from graphstep.features.middleware.views import RUN_LIMIT, Estimate, Exploration, Outcome, Pair
from graphstep.features.middleware.wording import contrast, summaries
from graphstep.models.offline import OfflineModel
from graphstep.structure.code import type_hints
from graphstep.structure.mode import needs_async

MOST_LAYERS = 100


class Plan:
    """Which orders of an agent's layers have to be run. Making it runs nothing."""

    def __init__(self, agent: Agent, *, users_own: bool, most_runs: int | None = None) -> None:
        if len(agent.layers) > MOST_LAYERS:
            raise InputError(
                f"This agent has {len(agent.layers):,} layers, and the orders of at most"
                f" {MOST_LAYERS} can be explored."
            )
        self.agent = agent
        self.real = users_own or _reaches_outside(agent)
        self.orders = Orders(len(agent.layers), _groups(agent.layers))
        self._most_runs = most_runs or RUN_LIMIT
        self.classes = self.orders.classes(self._most_runs)
        self.swaps = self.orders.swaps(self._most_runs)
        self.swap_orders = self._distinct()

    def estimate(self) -> Estimate:
        size, total, swaps = self.orders.size, self.orders.total, len(self.swap_orders)
        runs = None if self.classes is None else len(self.classes)
        text = f"{counted(size, 'layer')} can stand in {_many(total)}"
        if runs is None:
            text += (
                f", which would take more than {self._most_runs:,} runs. Swapping two layers at a"
                f" time takes {swaps:,}."
            )
        else:
            text += f", covered by {counted(runs, 'run')}."
        if self.real:
            text += (
                " Each run calls the agent's real tools. Its models are asked once for each"
                " distinct request, and their replies are reused."
            )
        return Estimate(size, total, runs, swaps, self.real, text)

    def _distinct(self) -> dict[Order, int]:
        present = tuple(range(self.orders.size))
        by_class = {self.orders.swapped(present): present}
        for both in self.swaps.values():
            for order in both:
                by_class.setdefault(self.orders.swapped(order), order)
        return dict.fromkeys(by_class.values(), 1)


class Explorer:
    """`run` does the work. `view` and `cancel` may be called from other threads."""

    def __init__(self, plan: Plan, scenario: Scenario, swaps: bool = False, id: str = "") -> None:
        todo = plan.swap_orders if swaps else plan.classes
        if todo is None:
            raise InputError(f"{plan.estimate().text} Choose pairwise swaps to go on.")
        self._plan, self._scenario, self._todo = plan, scenario, todo
        self._agent = troubled(plan.agent, scenario.faults)
        self._cancelled = threading.Event()
        self._replies = Replies()
        self._seen: dict[Order, Observation] = {}
        self._view = Exploration(id, "running", plan.orders.total, len(todo), swaps=swaps)

    def view(self) -> Exploration:
        if self._cancelled.is_set() and self._view.status == "running":
            return self._concluded("cancelled")  # A tool may take its time to return.
        return self._view

    def cancel(self) -> None:
        self._cancelled.set()

    def run(self, progress: Callable[[], object] = lambda: None) -> Exploration:
        try:
            self._run_each(progress)
            complete = len(self._seen) == len(self._todo)
            self._view = self._concluded("finished" if complete else "cancelled")
        except Exception as error:
            self._view = replace(self._view, status="failed", note=str(error) or repr(error))
            raise
        return self._view

    def _run_each(self, progress: Callable[[], object]) -> None:
        agent, began = self._agent, time.monotonic()
        known: dict[Observation, Observation] = {}
        is_async = None
        for order in self._todo:
            graph = agent.rebuilt([agent.layers[index] for index in order])
            is_async = needs_async(graph) if is_async is None else is_async
            seen = observe(
                graph,
                self._scenario,
                is_async=is_async,
                replies=self._replies,
                cancelled=self._cancelled,
            )
            if self._cancelled.is_set():
                return
            if seen.status == "refused" and not self._seen:
                raise InputError(seen.ending)
            self._seen[order] = known.setdefault(seen, seen)
            self._view = replace(
                self._view,
                done=len(self._seen),
                reused=self._replies.reused,
                seconds=time.monotonic() - began,
            )
            progress()

    def _concluded(self, status: Any) -> Exploration:
        groups: dict[Observation, list[Order]] = {}
        for order, seen in list(self._seen.items()):
            groups.setdefault(seen, []).append(order)
        outcomes = [
            Outcome(
                sum(self._todo[order] for order in orders),
                self._names(min(orders, key=lambda o: len(self._plan.orders.swapped(o)))),
                summary,
                current=not index,
            )
            for index, (orders, summary) in enumerate(
                zip(groups.values(), summaries(list(groups)), strict=True)
            )
        ]
        outcomes.sort(key=lambda outcome: (not outcome.current, -outcome.count))
        # Runs that all fail alike have not shown that any pair makes no difference.
        all_failed = [seen.status for seen in groups] == ["failed"]
        is_told = status == "finished" and not all_failed
        pairs = sorted(self._pairs(), key=lambda pair: not pair.matters) if is_told else []
        note = self._note(status, outcomes, list(groups))
        return replace(
            self._view,
            status=status,
            outcomes=tuple(outcomes),
            pairs=tuple(pairs),
            note=note,
            all_failed=all_failed,
        )

    def _note(self, status: str, outcomes: list[Outcome], seen: list[Observation]) -> str:
        view, plan = self._view, self._plan
        found = counted(len(outcomes), "outcome")
        if status == "cancelled":
            return f"Cancelled after {view.done:,} of {view.runs:,} runs, with {found} so far."
        note = f"{_many(view.orders)}, {counted(view.runs, 'run')}, {found}."
        if view.swaps:
            left = len(plan.orders.pairs) - len(plan.swaps)
            note = (
                f"Only pairwise swaps were tried: {view.runs:,} of {_many(view.orders)}, with"
                f" {found}. Other orders may have others."
                + f" The {left:,} pairs furthest apart were left out."
                * bool(left)
            )
        if len(seen) == 1 and seen[0].status == "failed":
            note += f" Every run failed alike, so look at the scenario first: {seen[0].ending}"
            if plan.agent.graph.context_schema and not self._scenario.context:
                note += " The agent reads a context, and the scenario gives none."
        elif len(seen) == view.runs > 3:
            note += " No two runs were alike. Does a clock, a counter or chance play a part?"
        return note

    def _pairs(self) -> Iterator[Pair]:
        orders = self._plan.orders
        classes = {orders.swapped(order): order for order in self._seen}
        # The nearer to the present order a difference shows, the more it tells the user.
        nearest = sorted(classes, key=len)
        for pair in self._plan.swaps if self._view.swaps else orders.pairs:
            first, second = self._names(pair)
            a, b = short_name(first), short_name(second)
            if (both := self._witnesses(pair, classes, nearest)) is None:
                yield Pair(first, second, False, f"{a} and {b}: no difference in this scenario.")
                continue
            now, swapped = (self._seen[order] for order in both)
            results = contrast(now, swapped), contrast(swapped, now)
            text = f"{b} before {a}: {results[1]}; after: {results[0]}."
            yield Pair(first, second, True, text, tuple(map(self._names, both)), results)

    def _witnesses(
        self, pair: LayerPair, classes: dict[Swapped, Order], nearest: list[Swapped]
    ) -> tuple[Order, Order] | None:
        if self._view.swaps:
            nearest = [self._plan.orders.swapped(self._plan.swaps[pair][0])]
        for one in nearest:
            other = None if pair in one else classes.get(one | {pair})
            if other is not None and self._seen[other] is not self._seen[classes[one]]:
                return classes[one], other
        return None

    def _names(self, order: tuple[int, ...]) -> tuple[str, ...]:
        names = self._plan.agent.names
        return tuple(names[index] for index in order)


def _groups(layers: tuple[Middleware, ...]) -> Iterator[list[int]]:
    """The sets of layers whose order `create_agent` makes any use of."""
    for hook in HOOKS:
        yield [index for index, layer in enumerate(layers) if takes_part(layer, hook)]
    for part in ("tools", "transformers"):
        yield [index for index, layer in enumerate(layers) if getattr(layer, part, ())]
    keys = [type_hints(layer.state_schema).keys() for layer in layers]
    # The agent's own schema is merged last, so no layer can redefine one of these.
    yield [index for index, own in enumerate(keys) if own - type_hints(AgentState).keys()]


def _reaches_outside(agent: Agent) -> bool:
    held = [agent.recipe.arguments["model"]]
    for layer in agent.layers:
        if isinstance(layer, ShellToolMiddleware | FilesystemFileSearchMiddleware):
            return True
        for value in vars(layer).values():
            several = value.values() if isinstance(value, dict) else value
            held += several if isinstance(value, list | dict) else [value]
    return any(isinstance(m, BaseChatModel) and not isinstance(m, OfflineModel) for m in held)


def _many(orders: int) -> str:
    return counted(orders, "order") if orders < 10**12 else f"about {orders:.1e} orders"
