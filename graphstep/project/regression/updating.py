"""Recording a saved run afresh: today's code, with the real model and the real tools."""

from __future__ import annotations

from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from graphstep.common.phrases import counted
from graphstep.engine.run import Run
from graphstep.engine.snapshot import snapshot_id
from graphstep.errors import InputError
from graphstep.project.regression.case import Case
from graphstep.project.run_files.exporting import export_run


def record_afresh(case: Case, file: Path) -> str:
    """Replace the file with a new run of the case, and say what that is like."""
    run = _run_again(case)
    if (failure := run.error) and case.history.status != "failed":
        raise InputError(
            f"The new run failed, so {file.name} is left as it was."
            f" {failure.type}: {failure.message}",
            failure.traceback,
        )
    content, history = export_run(case.resources, run.id, alone=True), run.reader.history
    try:
        file.write_bytes(content)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    steps, calls = counted(len(run.path), "step"), counted(len(history.model_calls), "model call")
    return f"Recorded {file.name} afresh: {run.status} after {steps}, with {calls}."


def _run_again(case: Case) -> Run:
    """Give a new run the case's inputs, and its answers wherever the same nodes ask."""
    run = _begun(case).resume()
    answers: defaultdict[str, deque[tuple[str, Any]]] = defaultdict(deque)
    for turn in case.turns:
        for key, answer in turn.given.items() if turn.kind == "answer" else ():
            answers[case.history.last_step[key]["name"]].append((key, answer))
    follow_ups = deque(turn.given for turn in case.turns[1:] if turn.kind == "input")
    while True:
        if run.status == "paused":  # It is at a breakpoint that is compiled into the graph.
            run.resume()
        elif run.status == "finished" and follow_ups:
            run.follow_up(follow_ups.popleft())
        elif given := _answers_to(run, answers):
            run.answer(given)
        else:
            return run


def _begun(case: Case) -> Run:
    if not case.begins_blank:
        snapshot = snapshot_id(case.first_snapshot)
        return case.run.fork(snapshot, replay=False, run_tools=True, stay=True)
    config, context = case.settings.ready(case.graph.context_schema)
    title = case.resources.runs.card(case.run.id).title
    run = case.debugger.start(case.turns[0].given, config, context, title=title, own_store=True)
    for item in case.first_items():
        run.reader.store.put(item.namespace, item.key, item.value)
    return run


def _answers_to(run: Run, left: dict[str, deque[tuple[str, Any]]]) -> dict[str, Any]:
    """A task gets its own next answer, or else the next that its node was given."""
    end, given = run.reader.history.end, {}
    for asked in end.get("asked", ()) if end else ():
        if waiting := left.get(asked["node"]):
            own = next((n for n, (key, _) in enumerate(waiting) if key == asked["key"]), 0)
            given[asked["id"]] = waiting[own][1]
            del waiting[own]
    return given
