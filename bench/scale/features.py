"""The features that several dimensions bear on: those of a graph, and those of a run."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import partial

from bench.scale.stand import CLICKS, Stand
from bench.subjects import sizes
from graphstep import watch
from graphstep.analysis.trace.views import TraceQuery
from graphstep.analysis.views import Edit
from graphstep.features.middleware.api import Layers
from graphstep.testing import replay
from graphstep.views import Json
from graphstep.worker.diagnosis.api import Diagnosis
from graphstep.worker.trace.api import Traces
from graphstep.worker.travel.api import Travel


def of_a_graph(stand: Stand, graph: str) -> None:
    stand.time("worker", "open the graph", lambda: stand.worker.graph(graph))
    stand.time("worker", "check", lambda: stand.worker.service(Layers).checks(graph))
    stand.command("check", stand.target(graph))
    stand.visit("open the graph", f"debugger?graph={graph}", "[data-node]")


def of_a_run(stand: Stand, graph: str, input: Json, key: str, tab: str = "State") -> str:
    """`key` is the one that grows, and `tab` one that each step changes. Returns the run's id."""
    run_id, late_fork = _in_python(stand, graph, input)
    _in_the_worker(stand, run_id, key)
    _in_the_terminal(stand, graph, input)
    stand.visit("open a run", f"debugger?graph={graph}&run={late_fork}", "[aria-current=step]")
    for title in ("Trace", tab):
        stand.open_tab(title)
    stand.click_step()
    return run_id


def _in_python(stand: Stand, graph: str, input: Json) -> tuple[str, str]:
    with stand.debugger(graph) as debugger:
        run = stand.time("Python", "start", lambda: debugger.start(input))
        stand.time("Python", "step", run.step, 5)
        stand.time("Python", "values", lambda: run.values)
        stand.time("Python", "continue to the end", run.resume)
        assert run.status == "finished", run.error
        late = stand.time("Python", "history", run.history)[-CLICKS - 2]
        stand.time("Python", "old state", lambda: late.values)
        fork = stand.time("Python", "fork", lambda: run.fork(late.id))
    invoke: Callable[[], object] = partial(getattr(sizes, graph).invoke, input)
    stand.time("Python", "invoke, with no graphstep", invoke)
    with watch(db=stand.folder / "watched.sqlite", app=False):
        stand.time("Python", "invoke, watched", invoke)
    return run.id, fork.id


def _in_the_terminal(stand: Stand, graph: str, input: Json) -> None:
    given, file = stand.folder / "input.json", stand.folder / "case.graphstep"
    given.write_text(json.dumps(input), encoding="utf-8")
    target = stand.target(graph)
    run_id = json.loads(stand.command("run", target, "--input", f"@{given}", "--json"))["run"]
    stand.command("show", run_id)
    fork = json.loads(stand.command("fork", run_id, "--at", 1, "--json"))["run"]
    stand.command("step", fork)
    stand.command("continue", fork)
    stand.command("compare", run_id, fork)
    stand.command("save", run_id, file)
    stand.command("load", file)
    stand.command("replay", file, target)
    stand.time("Python", "replay", lambda: replay(getattr(sizes, graph), file))


def _in_the_worker(stand: Stand, run_id: str, key: str) -> None:
    worker, travel = stand.worker, stand.worker.service(Travel)
    end = stand.time("worker", "open a run", lambda: worker.run(run_id)).snapshots - 1
    at = end - 2
    stand.time("worker", "timeline", lambda: worker.timeline(run_id), 3)
    stand.time("worker", "old state", lambda: worker.state(run_id, at))
    stand.time("worker", "changes", lambda: worker.effects(run_id, at + 1))
    stand.time("worker", "a whole value", lambda: worker.value(run_id, key, at))
    stand.time("worker", "a key's history", lambda: travel.key_history(run_id, key))
    stand.time("worker", "search, with no hit", lambda: travel.search(run_id, "zebra"))
    traces = worker.service(Traces)
    stand.time("worker", "the trace", lambda: traces.page(run_id, TraceQuery()))
    stand.time("worker", "search it", lambda: traces.page(run_id, TraceQuery(text="zebra")))
    stand.time("worker", "keep it as a test", lambda: travel.export_run_test(run_id))
    examine = worker.service(Diagnosis).examine
    stand.time("worker", "check the whole run", lambda: examine(run_id, math.inf))
    value = stand.time("worker", "begin an edit", lambda: travel.editable(run_id, key, at)).value
    edit = Edit(at, {key: value[:-1] if isinstance(value, list) else value + 1})
    fork = stand.time("worker", "edit and fork", lambda: travel.fork(run_id, edit))
    places = at, fork.snapshots - 1
    stand.time(
        "worker",
        "compare",
        lambda: (
            travel.compare(run_id, fork.card.id),
            travel.compare_states(run_id, fork.card.id, places),
        ),
    )
    file = stand.time("worker", "export a run file", lambda: travel.export_run(run_id))
    copy = stand.time("worker", "import it", lambda: travel.import_run(file.content))
    *others, _ = reversed(travel.family(copy.id))
    for branch in others:
        worker.delete(branch.card.id)
    stand.time("worker", "delete", lambda: worker.delete(copy.id))
