"""What a model call cost, at the prices that the user has typed."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from graphstep.storage.documents import Documents

if TYPE_CHECKING:
    from graphstep.storage.database import Database
    from graphstep.storage.journal import Event

PRICE = "price"
"""The kind of document that holds a model's price."""

# How a call's error reads if it was refused with an HTTP status, or was never sent.
_NEVER_BEGUN = re.compile(r"Error code: [45]\d\d|a simulated fault|^NoCallsLeft")


@dataclass(frozen=True)
class Price:
    """The price of a million tokens, in any one currency."""

    input: float
    output: float
    cached: float | None = None
    cache_written: float | None = None
    reasoning: float | None = None
    """These parts of the input and the output cost as the rest does, unless they have a price."""


def stored_prices(database: Database) -> dict[str, Price]:
    """The price of each model that has one, by its name."""
    documents = Documents(database)
    names = documents.names(PRICE)
    return {name: Price(**json.loads(documents.get(PRICE, name))) for name in names}


def is_free(call: Event) -> bool:
    """Whether no provider worked on the call."""
    return call["origin"] != "model" or bool(_NEVER_BEGUN.search(call.get("error", "")))


def cost_of(call: Event, prices: Mapping[str, Price]) -> float | None:
    """The cost is None if the model has no price, or reported no tokens."""
    if is_free(call):
        return 0.0
    read, written = call["tokens"]["input_tokens"], call["tokens"]["output_tokens"]
    if not read + written or (price := prices.get(call["model"])) is None:
        return None
    parts = call.get("token_parts", {})
    cost = 0.0
    for rest, usual, priced in (
        (read, price.input, {"cached": price.cached, "cache_written": price.cache_written}),
        (written, price.output, {"reasoning": price.reasoning}),
    ):
        for name, own in priced.items():
            count = min(parts.get(name, 0), rest)
            cost, rest = cost + count * (usual if own is None else own), rest - count
        cost += rest * usual
    return cost / 1e6
