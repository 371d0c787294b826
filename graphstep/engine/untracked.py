"""Untracked values, which checkpoints leave out and a reopened run still needs.

A run limit counts in one. A plain run has them until it is invoked anew.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from langgraph.constants import START
from langgraph.types import Send

from graphstep.common.secrets import holds_secret
from graphstep.compat import channels
from graphstep.compat.optional import with_arg
from graphstep.engine.execution import Execution
from graphstep.engine.recording import Recording
from graphstep.engine.stack import FrameScope
from graphstep.engine.states import steps_since, unedited, untracked_writes
from graphstep.engine.values.plain import fields_of
from graphstep.storage.codec import Codec
from graphstep.storage.journal import Event
from graphstep.storage.values.losses import stand_ins
from graphstep.storage.values.nodes import Frozen


def at_boundary(recording: Recording, frame: FrameScope) -> Frozen | None:
    loop_channels = frame.loop.channels
    if not (keys := frame.untracked_keys):
        return None
    values = channels.values_of(loop_channels, keys)
    given = _secret_input(frame, channels.values_of(loop_channels, [START]).get(START))
    values |= {key: value for key, value in given.items() if key in keys}
    note_secrets(recording, frame, values.items())
    sends = channels.values_of(loop_channels, [channels.TASKS]).get(channels.TASKS, ())
    writes = of_task(
        recording, frame, [*values.items(), *((channels.TASKS, send) for send in sends)]
    )
    return frame.freezer.freeze({"writes": writes})[0] if writes else None


def storable_checkpoint(frame: FrameScope, checkpoint: Any) -> Any:
    """LangGraph stores an input whole, even the keys that it will not track or does not take."""
    values = checkpoint["channel_values"]
    changed: dict[str, object] = {}
    if secret := _secret_input(frame, values.get(START)):
        changed[START] = _without(_fields(values[START]), secret)
    if frame.untracked_keys and (sends := values.get(channels.TASKS)):
        writes = storable_writes(frame, [(channels.TASKS, send) for send in sends])
        changed[channels.TASKS] = [send for _, send in writes]
    return {**checkpoint, "channel_values": {**values, **changed}} if changed else checkpoint


def storable_writes(
    frame: FrameScope, writes: Sequence[tuple[str, Any]]
) -> Sequence[tuple[str, Any]]:
    """Without untracked values, which the earliest versions of LangGraph leave in."""
    if not (keys := frame.untracked_keys):
        return writes
    return [
        (key, with_arg(value, _without(value.arg, keys)) if _has_keys(value, keys) else value)
        for key, value in writes
        if key not in keys
    ]


def _without(values: Mapping[str, Any], keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def _secret_input(frame: FrameScope, given: object) -> dict[str, Any]:
    if given is None or channels.is_one_value(frame.loop.graph):
        return {}
    tracked = set(frame.keys).difference(frame.untracked_keys)
    return {
        key: value
        for key, value in _fields(given).items()
        if key not in tracked and holds_secret(value, key)
    }


def _fields(given: object) -> Mapping[str, Any]:
    return given if isinstance(given, Mapping) else fields_of(given) or {}


def note_secrets(
    recording: Recording, frame: FrameScope, writes: Iterable[tuple[str, Any]]
) -> None:
    """Have the run know the secrets among these, so that no error or print of it quotes one."""
    for key, value in writes if frame.untracked_keys else ():
        sent = value.arg.items() if _has_keys(value, frame.untracked_keys) else [(key, value)]
        for name, item in sent:
            if name in frame.untracked_keys:
                recording.settings.secrets.learn(item, name)


def of_task(
    recording: Recording, frame: FrameScope, writes: Sequence[tuple[str, Any]]
) -> list[tuple[str, Any]]:
    """The writes that LangGraph does not store, or stores with untracked keys taken out."""
    if not (keys := frame.untracked_keys):
        return []
    sends = [write for write in writes if write[0] == channels.TASKS]
    kept = [write for write in writes if write[0] in keys]
    if any(_has_keys(send, keys) for _, send in sends):
        kept += sends
    return without_secrets(kept, keys, recording.resources.codec)


def without_secrets(
    writes: Iterable[tuple[str, Any]], keys: Sequence[str], codec: Codec
) -> list[tuple[str, Any]]:
    """A key may well be untracked in order to keep it out of the database."""

    def hidden(key: str, value: Any) -> Any:
        if _has_keys(value, keys):
            arg = {name: hidden(name, item) for name, item in value.arg.items()}
            return with_arg(value, arg)
        return codec.stand_in(value) if key in keys and holds_secret(value, key) else value

    return [(key, hidden(key, value)) for key, value in writes]


def _has_keys(send: object, keys: Sequence[str]) -> bool:
    return isinstance(send, Send) and isinstance(send.arg, dict) and bool(send.arg.keys() & keys)


def restore(execution: Execution, frame: FrameScope, boundary: Event) -> None:
    """Give a reopened frame its untracked values, and its finished tasks their writes."""
    resources, history = execution.resources, execution.history

    def present(writes: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        kept = []
        for key, value in writes:
            if lost := next(stand_ins(value), None):
                execution.recorder.notice(
                    f"`{key}` held a live or secret {lost.kind}, which the restart has lost."
                )
            else:
                kept.append((key, value))
        note_secrets(execution, frame, kept)
        return kept

    channels.apply(frame.loop.channels, present(untracked_writes(resources, boundary)))
    for step in steps_since(history, boundary, history.last_seq):
        if step.seq > history.invoked and step.has_value:
            writes = unedited(history, step, untracked_writes(resources, step), history.last_seq)
            frame.loop.replace_writes(step["task"], present(writes))
            if step["outcome"] == "handled":
                frame.loop.replace_writes(
                    step["task"], [(channels.ERROR, execution.error_of(step))]
                )
