"""An edit of one graph's state at a snapshot, checked and ready to be stored in a fork."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import Send
from pydantic import BaseModel, ValidationError

from graphstep.common.limits import check_limits
from graphstep.compat import channels
from graphstep.compat.graphs import builder_of
from graphstep.engine.driver import Driver
from graphstep.engine.failures import message_of
from graphstep.engine.forks import sends
from graphstep.engine.forks.rerouting import Rerouting, full_name, reroute
from graphstep.engine.forks.values import UNSET, typed
from graphstep.engine.history import History, upto
from graphstep.engine.snapshot import snapshot_id
from graphstep.engine.states import States, untracked_writes
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError, NotFoundError
from graphstep.storage.events import Snapshot
from graphstep.storage.journal import Event


class CheckedEdit:
    """Making one stores nothing. With no values, it stands for the snapshot as it is.

    `level` says which graph of the stack of subgraphs is edited, the root being 0. By
    default it is the innermost that has all the keys.
    """

    def __init__(
        self,
        driver: Driver,
        snapshot: str | None,
        set: Mapping[str, Any] | None = None,
        unset: Collection[str] = (),
        level: int | None = None,
    ) -> None:
        if not isinstance(set, Mapping | None):
            raise InputError('The values to set must be an object, such as {"amount": 50}.')
        given = dict(set or {})
        check_limits(given, "The edit")
        self.driver = driver
        self.resources = driver.resources
        self.snapshot: Event[Snapshot] = _find(driver.history, snapshot)
        self.past = History(driver.history.events[: upto(driver.history.events, self.snapshot.seq)])
        self.states: States = States(driver.resources, self.past, driver.resources.viewer)
        self.boundary = self._boundary([*given, *unset], level)
        self.layout = layout = self.states.layout(self.boundary)
        self.unset = [layout.key(name) for name in unset]
        self.values = {
            layout.key(name): self._typed(layout.key(name), value) for name, value in given.items()
        }
        if self.values:
            also = sends.overruled(self.before, self.values)
            self.values |= {key: value for key, value in also.items() if key not in self.unset}
        self._check_whole_state()

    @property
    def keys(self) -> list[str]:
        return [*self.values, *self.unset]

    @cached_property
    def before(self) -> dict[str, Any]:
        return self.states.values(self.boundary, self.snapshot.seq)

    @cached_property
    def after(self) -> dict[str, Any]:
        return {k: v for k, v in (self.before | self.values).items() if k not in self.unset}

    @cached_property
    def graph(self) -> Pregel[Any] | None:
        """None for a subgraph that a node makes as it runs, once that is out of memory."""
        shape = self.boundary.get("shape")
        resources = self.resources
        return resources.subgraph(self.past.shapes[shape]) if shape else resources.graph

    @cached_property
    def old_sends(self) -> list[Send]:
        resources, boundary = self.resources, self.boundary
        whole = [v for key, v in untracked_writes(resources, boundary) if key == channels.TASKS]
        saver = resources.saver.of_run(boundary.run_id)
        return whole or saver.channel(boundary["ns"], boundary["checkpoint"], channels.TASKS) or []

    @cached_property
    def sends(self) -> list[Send]:
        """The `Send`s that follow the snapshot once it is edited."""
        return sends.follow_edit(
            self.old_sends, self.before, self.values, keep_places=bool(self.finished)
        )

    @cached_property
    def finished(self) -> list[Event]:
        return self.states.finished(self.boundary, self.snapshot.seq)

    @cached_property
    def own_next(self) -> Counter[str]:
        """The tasks of the edited graph's superstep, with the edit and without routing again."""
        upcoming = Counter(self.boundary["next"])
        if self.values:
            upcoming.subtract(map(self.full_name, sends.names(self.old_sends)))
            upcoming.update(map(self.full_name, sends.names(self.sends)))
        return +upcoming

    @cached_property
    def rerouting(self) -> Rerouting | None:
        """None unless routing again leads somewhere else. This calls the graph's routers."""
        innermost = self.boundary["frame"] == self.snapshot["frame"]
        if not self.keys or self.graph is None or not innermost:
            return None
        found = reroute(self.driver, self.past, self.boundary, self.graph, self.after)
        if found is None or found.control is None:
            return found
        new_sends = found.control["channel_values"].get(channels.TASKS, [])
        same = Counter(found.next) == self.own_next and to_plain(new_sends) == to_plain(self.sends)
        return None if same else found

    def full_name(self, node: str) -> str:
        return full_name(self.boundary, node)

    def _boundary(self, names: list[str], level: int | None) -> Event:
        stack = self.states.stack(self.snapshot)
        if level is not None:
            if not 0 <= level < len(stack):
                raise InputError(f"The level must be 0 to {len(stack) - 1}, not {level}.")
            stack = [stack[level]]
        for boundary in stack[::-1]:
            layout = self.states.layout(boundary)
            if all(layout.key(name) in layout.reducers for name in names):
                return boundary
        known = self.states.layout(stack[-1]).names
        unknown = next(str(name) for name in names if name not in known)
        near = difflib.get_close_matches(unknown, known, 1)
        raise InputError(
            f"The state has no key `{unknown}`. "
            + (f"Did you mean `{near[0]}`?" if near else f"Its keys are: {', '.join(known)}.")
        )

    def _typed(self, key: str, new: Any) -> Any:
        spec = self.layout.specs.get(key)
        hint = Any if spec is None else spec.ValueType
        return typed(key, self.before.get(key, UNSET), new, hint, self.layout.reducers[key])

    def _check_whole_state(self) -> None:
        """A pydantic state has limits and validators, which each node would trip over."""
        builder = builder_of(self.graph) if self.keys and self.graph else None
        schema = builder.state_schema if builder else None
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            return

        def problem(values: dict[str, Any]) -> str:
            try:
                schema.model_validate({k: v for k, v in values.items() if k in schema.model_fields})
            except ValidationError as error:
                return message_of(error)
            return ""

        if (new := problem(self.after)) and new != problem(self.before):
            raise InputError(f"The state would no longer be a valid {schema.__name__}: {new}.")


def _find(history: History, wanted: str | None) -> Event[Snapshot]:
    if wanted is None:
        return history.snapshots[-1]
    for snapshot in history.snapshots:
        if snapshot_id(snapshot) == wanted:
            return snapshot
    raise NotFoundError(f"This run has no snapshot {wanted!r}. Take an id from `history()`.")
