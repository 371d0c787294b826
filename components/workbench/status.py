"""Where the run is, in words, and which controls that allows."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from components.workbench.session import Session
from graphstep import views
from graphstep.common.phrases import counted, short_name

_SLOW_SECONDS = 2.0
_NAMES_SHOWN = 3
_WAYS = {"in": "going in", "again": "trying again", "out": "going out"}


@dataclass(frozen=True)
class Status:
    kind: str
    """A run's status, or `ready` before Start, or `past`."""
    text: str
    note: str = ""


def status(session: Session) -> Status:
    run = session.run
    if run is None:
        return Status("ready", "ready", "Check the input, then press Start.")
    if session.job and session.job.doing:
        return Status("running", session.job.doing)
    if session.at is not None:
        return _past(session, session.at)
    done = counted(run.card.steps, "step")
    if session.is_recorded:
        return Status(run.card.status, f"{run.card.status} · {done}", session.graph.card.summary)
    step = f"step {run.card.steps + 1:,}"
    waiting = _names(Counter(task.name for task in run.waiting))
    if run.running and session.busy:
        return Status("running", f"running {_names(Counter(run.running))} · {step}", _wait(session))
    if run.playing and waiting:
        return Status("running", f"playing, next {waiting} · {step}")
    match "running" if session.busy else run.card.status:
        case "running":
            return Status("running", f"running · {step}", _wait(session))
        case "paused" if run.where and (place := _inside(run.where, run.reason)):
            return Status("paused", f"paused {place} · {step}", run.reason)
        case "paused" if run.at_model:
            return Status("paused", f"paused at a model call · {step}", "Reply in its place.")
        case "paused":
            before = f" before {waiting}" if waiting else ""
            first = "Press Step to run it." if not run.card.steps and len(run.waiting) == 1 else ""
            return Status("paused", f"paused{before} · {step}", run.reason or first)
        case "interrupted":
            asking = _names(Counter(question.node for question in run.questions))
            return Status("interrupted", f"interrupted in {asking} · {step}", "It needs an answer.")
        case "failed":
            where = f" in {run.failure.node}" if run.failure and run.failure.node else ""
            return Status("failed", f"failed{where} · {step}")
        case "stopped":
            return Status("stopped", f"stopped · {done}", "Start begins a new run.")
    return Status("finished", f"finished · {done}", "Back looks at how it got here.")


def _inside(where: views.Where, reason: str) -> str:
    """The place in a task that the user has stepped to, or that is among layers."""
    if where.kind == "line":
        return f"in {where.name}, line {where.line}"
    if where.kind == "layer":
        return f"at {short_name(where.name)}, {_WAYS[where.way]}"
    if where.kind in ("model", "tool") and not reason:
        return "before the model" if where.kind == "model" else f"before the tool {where.name}"
    return ""


def _past(session: Session, at: int) -> Status:
    following = _names(session.moments[at].next)
    where = f"before {following}" if following else "at the end of a turn"
    place = session.places.phrase(at, session.step)
    if at and session.run:
        place += f" of {session.run.card.steps}"
    return Status("past", f"looking at the past: {where} · {place}")


def _wait(session: Session) -> str:
    run = session.run
    assert run is not None
    if run.waiting and run.running and time.monotonic() - session.changed_at > _SLOW_SECONDS:
        return "Still working. Tasks that wait for each other need Continue."
    return f"{run.queued - 1:,} more queued" if run.queued > 1 else ""


def _names(tasks: Mapping[str, int]) -> str:
    names = [name if n == 1 else f"{name} ×{n:,}" for name, n in tasks.items()]
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def allowed(session: Session) -> set[str]:
    """The actions of the toolbar that make sense now."""
    run: views.RunView | None = session.run
    if session.job:
        moves = run and run.card.status in ("paused", "running") and not session.job.doing
        return {"stop"} if moves else set()
    actions = set() if session.only_shows else {"start"}
    if run is None:
        return actions
    state = "stopped" if session.only_shows else run.card.status
    if state in ("paused", "running") and not run.secrets_needed:
        actions |= {"step", "into", "over", "out", "continue", "run_to", "play"}
    if state in ("paused", "running", "interrupted"):
        actions.add("stop")
    if session.busy:
        actions.add("pause")
    if session.at is not None:
        actions.add("step")
    if session.at != 0 and len(session.moments) > 1:
        actions.add("back")
    return actions
