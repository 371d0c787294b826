"""Which orders of a stack can differ at all. Layers are numbered by their present place.

Only the order within a group can matter: the layers that share a hook, or that add tools,
stream transformers or state keys. Orders that agree in every group make one class, and a
class is one way to direct the graph of pairs that share a group, with no cycle.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, islice
from math import factorial, prod

Order = tuple[int, ...]
LayerPair = tuple[int, int]
Swapped = frozenset[LayerPair]
"""The pairs that an order has the other way round. It names the order's class."""


class Orders:
    def __init__(self, size: int, groups: Iterable[Sequence[int]]) -> None:
        self.size = size
        self.total = factorial(size)
        self.pairs = sorted({pair for group in groups for pair in combinations(sorted(group), 2)})

    def swapped(self, order: Order) -> Swapped:
        place = {layer: index for index, layer in enumerate(order)}
        return frozenset((a, b) for a, b in self.pairs if place[b] < place[a])

    def classes(self, limit: int) -> dict[Order, int] | None:
        """An order of each class and the size of that class, the present order first.

        None if there are more than `limit`.
        """
        # A spanning forest alone can be directed in this many ways.
        if 2 ** (self.size - len(self._parts)) > limit:
            return None
        found = list(islice(self._directions(), limit + 1))
        if len(found) > limit:
            return None
        shuffles = self.total // prod(factorial(part.bit_count()) for part in self._parts)
        return {
            self._nearest(earlier): shuffles * prod(_ways(earlier, part) for part in self._parts)
            for earlier in found
        }

    def swaps(self, limit: int) -> dict[LayerPair, tuple[Order, Order]]:
        """For each pair, two orders that have it side by side and differ in nothing else.

        If those would be more than `limit` orders, the pairs furthest apart are left out.
        """
        nearest = sorted(self.pairs, key=lambda pair: pair[1] - pair[0])[: (limit - 1) // 2]
        found = {}
        for a, b in sorted(nearest):
            between = tuple(range(a + 1, b))
            head, tail = tuple(range(a)), (*between, *range(b + 1, self.size))
            found[a, b] = ((*head, a, b, *tail), (*head, b, a, *tail))
        return found

    @cached_property
    def _parts(self) -> list[int]:
        """The sets of layers that are linked by pairs, as bits."""
        parts = [1 << layer for layer in range(self.size)]
        for a, b in self.pairs:
            pair = 1 << a | 1 << b
            parts = [*(p for p in parts if not p & pair), sum(p for p in parts if p & pair)]
        return parts

    def _directions(self) -> Iterator[tuple[int, ...]]:
        """For each class, the layers that must come before each layer, as bits."""
        pending = [(0, (0,) * self.size)]
        while pending:
            done, earlier = pending.pop()
            for index in range(done, len(self.pairs)):
                a, b = self.pairs[index]
                if not (earlier[b] >> a & 1 or earlier[a] >> b & 1):
                    pending.append((index + 1, _with(earlier, b, a)))
                    earlier = _with(earlier, a, b)
            yield earlier

    def _nearest(self, earlier: tuple[int, ...]) -> Order:
        """The order of a class that keeps the first layers first, as far as it can."""
        order: list[int] = []
        placed = 0
        waiting = list(range(self.size))
        while waiting:
            layer = next(layer for layer in waiting if not earlier[layer] & ~placed)
            waiting.remove(layer)
            order.append(layer)
            placed |= 1 << layer
        return tuple(order)


def _with(earlier: tuple[int, ...], first: int, second: int) -> tuple[int, ...]:
    gained = earlier[first] | 1 << first
    return tuple(
        bits | gained if layer == second or bits >> second & 1 else bits
        for layer, bits in enumerate(earlier)
    )


def _ways(earlier: tuple[int, ...], part: int) -> int:
    """How many orders of some layers keep to the rules."""
    members = [layer for layer in range(part.bit_length()) if part >> layer & 1]

    @cache
    def ways(left: int) -> int:
        free = (n for n in members if left >> n & 1 and not earlier[n] & left)
        return sum(ways(left & ~(1 << n)) for n in free) if left else 1

    return ways(part)
