"""Noticing that a value has changed in place, in much less time than storing it again takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from operator import is_
from typing import Any

from graphstep.common.encoded import pack_exactly
from graphstep.storage.values.losses import Loss
from graphstep.storage.values.nodes import Part

Marks = tuple[int, ...]


class Trace:
    """What storing a value has met, in flat lists that are checked without a loop in Python.

    A value is unchanged if each of its containers still has the very members that it had.
    """

    def __init__(self, lists: Iterable[list[Any]] | None = None) -> None:
        self._lists = [[] for _ in range(15)] if lists is None else list(lists)
        taken = iter(self._lists)
        self.views: list[Iterable[object]] = next(taken)
        """Each shows the present members of a container."""
        self.members: list[object] = next(taken)
        self.empty: list[object] = next(taken)
        self.sized: list[Any] = next(taken)
        self.sizes: list[int] = next(taken)
        self.models: list[object] = next(taken)
        self.dicts: list[object] = next(taken)
        """The `__dict__` of each of the models, which pydantic may replace."""
        self.rows: list[object] = next(taken)
        self.packed: list[bytes] = next(taken)
        """The nodes of the rows, which are plain data that is quickest to pack again."""
        self.checks: list[Callable[[], bool]] = next(taken)
        """For what has no members to look at. Each says whether that is unchanged."""
        self.ids: list[int] = next(taken)
        """Of the objects that can change. One that is here twice is shared."""
        self.id_lists: list[list[int]] = next(taken)
        """More of those, in lists that never change and have no id twice."""
        self.losses: list[Loss] = next(taken)
        self.parts: list[Part] = next(taken)
        self.reusable: list[tuple[object, object]] = next(taken)
        """The keys and entries of the freezer's cache that are in use."""

    def watch(self, container: Any, members: list[Any], *views: Iterable[object]) -> None:
        """`members` are those of all the views, one after the other."""
        if members:
            self.sized.append(container)
            self.sizes.append(len(members) // len(views))
            self.views += views
            self.members += members
        else:
            self.empty.append(container)

    def marks(self) -> Marks:
        return tuple(map(len, self._lists))

    def since(self, marks: Marks) -> Trace:
        return Trace([each[start:] for each, start in zip(self._lists, marks, strict=True)])

    def add(self, other: Trace) -> None:
        for own, more in zip(self._lists, other._lists, strict=True):
            own += more

    def add_unwatched(self, other: Trace, *, has_distinct_ids: bool) -> None:
        """As `add`, where this trace will never be asked whether it is unchanged."""
        if has_distinct_ids:
            self.id_lists.append(other.ids)
        else:
            self.ids += other.ids
        self.losses += other.losses
        self.parts += other.parts
        self.reusable += other.reusable

    def is_unchanged(self) -> bool:
        try:
            return (
                not any(self.empty)
                and list(map(len, self.sized)) == self.sizes
                and all(map(is_, chain.from_iterable(self.views), self.members))
                and all(map(is_, map(vars, self.models), self.dicts))
                and (not self.rows or self._has_same_rows())
                and all(check() for check in self.checks)
            )
        except (RuntimeError, TypeError):  # Another thread is changing it, or a row is not plain.
            return False

    def _has_same_rows(self) -> bool:
        self.packed[:] = [packed := b"".join(self.packed)]  # So they are joined only once.
        return pack_exactly(self.rows).endswith(packed)
