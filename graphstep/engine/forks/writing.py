"""Writing as a node: an output of the user's own, which goes through the reducers."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from langgraph.types import Command

from graphstep.common.limits import check_limits
from graphstep.engine.failures import summary
from graphstep.engine.forks import sends
from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.forks.messages import typed_message
from graphstep.engine.forks.values import UNSET, typed
from graphstep.engine.states import Layout
from graphstep.errors import InputError
from graphstep.storage.journal import Event


def stand_in_for(edit: CheckedEdit, node: str) -> str | None:
    """The node's name in its own graph if it must be made next; None if it is next anyway."""
    if node in edit.snapshot["next"]:
        return None
    names = {edit.full_name(name): name for name in (edit.graph.nodes if edit.graph else ())}
    if node not in names or names[node].startswith("__"):
        known = ", ".join(name for name, own in names.items() if not own.startswith("__"))
        raise InputError(f"There is no node `{node}` here. Write as one of: {known}.")
    if edit.finished or edit.boundary["next"] != edit.snapshot["next"]:
        raise InputError(
            "Among parallel tasks that have begun, you can write only as one that waits:"
            f" {', '.join(edit.snapshot['next'])}."
        )
    return names[node]


def typed_output(edit: CheckedEdit, node: str, output: Any) -> Any:
    """The output with its values typed. One that a reducer would refuse is an `InputError`."""
    check_limits(output, "The output")
    boundary = _graph_of(edit, node)
    layout = edit.states.layout(boundary)
    if node in edit.past.calls or layout.one_value or isinstance(output, Command | None):
        return output
    if not isinstance(output, Mapping):
        raise InputError('A node\'s output is an object of state keys, such as {"amount": 50}.')
    if unknown := [key for key in output if key not in layout.reducers]:
        raise InputError(
            f"The state has no key `{unknown[0]}`. Its keys are: {', '.join(layout.reducers)}."
        )
    state = edit.states.values(boundary, edit.snapshot.seq)
    update = {key: _typed_write(layout, key, state.get(key, UNSET), output[key]) for key in output}
    update |= sends.overruled(state, update)
    return update


def _graph_of(edit: CheckedEdit, node: str) -> Event:
    """Parallel subgraphs may each have a task waiting."""
    heads = reversed(edit.past.open_frames())
    return next((head for head in heads if node in head["next"]), edit.boundary)


def _typed_write(layout: Layout, key: str, old: Any, new: Any) -> Any:
    spec, reducer = layout.specs.get(key), layout.reducers[key]
    if spec is None:
        return new
    if reducer in ("replace", "untracked", "ephemeral"):
        return typed(key, old, new, spec.ValueType, reducer)
    if reducer == "add_messages":
        items = enumerate(new if isinstance(new, list) else [new])
        new = [typed_message(f"{key}[{index}]", item, lambda _: None) for index, item in items]
    else:
        # A reducer may take something other than what it holds.
        with contextlib.suppress(InputError):
            new = typed(key, UNSET, new, spec.ValueType, reducer)
    try:
        channel = spec.copy() if old is UNSET else spec.from_checkpoint(old)
        channel.update([copy.copy(new)])
    except Exception as error:
        raise InputError(f"The reducer of `{key}` refuses this value: {summary(error)}") from None
    return new
