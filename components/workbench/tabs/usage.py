"""Tokens and cost: of the run, of each step, and a chart of the input of each call."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from components.workbench.step_lists import newest_first, numbered_steps
from graphstep.common.phrases import money
from graphstep.errors import InputError
from graphstep.worker.models.api import CallUsage, Models, Price

_MOST_BARS = 120
_PARTS = {"cached": "cached", "cache_written": "put in the cache", "reasoning": "reasoning"}


@dataclass(frozen=True)
class _Sum:
    """Some calls, added up."""

    calls: Sequence[CallUsage]

    @property
    def input_tokens(self) -> int:
        return sum(call.input_tokens for call in self.calls)

    @property
    def output_tokens(self) -> int:
        return sum(call.output_tokens for call in self.calls)

    @property
    def parts(self) -> Counter[str]:
        return sum((Counter(call.token_parts) for call in self.calls), Counter())

    @property
    def unknown(self) -> int:
        """How many calls reported no tokens."""
        return sum(call.is_unknown for call in self.calls)

    @property
    def is_unknown(self) -> bool:
        return bool(self.unknown) and not self.input_tokens + self.output_tokens

    @property
    def cost(self) -> str:
        """The cost of the calls that reported tokens. It is blank unless each has a price."""
        costs = [call.cost for call in self.calls if call.cost is not None]
        if len(costs) + self.unknown < len(self.calls):
            return ""
        total = sum(costs)
        if self.unknown and not total:
            return "unknown"
        return f"{'≥ ' if self.unknown else ''}{money(total)}"


def _render(session: Session) -> str:
    usage = session.workspace.service(Models).usage(session.run_id)
    places = {step.id: (number, index) for number, index, step in numbered_steps(session)}
    by_step: dict[tuple[int | None, str], list[CallUsage]] = {}
    for call in usage.calls:
        by_step.setdefault((call.step, call.node), []).append(call)
    rows = [
        (*places.get(step or 0, (None, None)), step, node, _Sum(calls))
        for (step, node), calls in by_step.items()
    ]
    shown, paging = newest_first(len(rows), session.focus.page)
    return render(
        "usage",
        total=_Sum(usage.calls),
        bars=_bars(usage.calls),
        rows=rows[shown],
        prices=usage.prices,
        part_names=_PARTS,
        parts_used={(call.model, name) for call in usage.calls for name in call.token_parts},
        s=session,
        **paging,
    )


def _bars(calls: Sequence[CallUsage]) -> list[CallUsage]:
    """Every call; of very many, the largest of each few."""
    size = max(math.ceil(len(calls) / _MOST_BARS), 1)
    groups = (calls[start : start + size] for start in range(0, len(calls), size))
    return [max(group, key=lambda call: call.input_tokens) for group in groups]


@on("price", place="usage")
def _set_price(session: Session, event: Event) -> None:
    texts = [event.typed[name].strip() for name in ("input", "output")]
    own = {name: text for name in _PARTS if (text := event.typed.get(name, "").strip())}
    try:
        parts = {name: float(text) for name, text in own.items()}
        price = Price(*map(float, texts), **parts) if any(texts) else None
    except ValueError:
        raise InputError("Type both prices as plain numbers, such as 0.15 and 0.6.") from None
    session.workspace.service(Models).set_price(event.typed["model"], price)


TAB = Tab("usage", "Usage", 90, _render, shown=lambda s: bool(s.run and s.run.model_calls))
