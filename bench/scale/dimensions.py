"""What is timed along each dimension."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from functools import partial

from bench.scale.features import of_a_graph, of_a_run
from bench.scale.stand import Stand
from bench.subjects import sizes
from graphstep import Breakpoint
from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.views import Query
from graphstep.features.middleware.api import Layers
from graphstep.features.playground.api import Playground
from graphstep.features.playground.views import RequestEdit

_BYTES_AN_ORDER = 200


def nodes(stand: Stand, size: int) -> None:
    graph = f"nodes_{size}"
    of_a_graph(stand, graph)
    stand.command("draw", stand.target(graph))
    stand.command("prove", stand.target(graph), "--through", f"stage_{size // 6}")
    of_a_run(stand, graph, {"done": 0}, "done")


def steps(stand: Stand, size: int) -> None:
    of_a_run(stand, "research", {"size": size}, "messages")


def tasks(stand: Stand, size: int) -> None:
    of_a_run(stand, "scoring", {"size": size}, "scores")


def state(stand: Stand, kilobytes: int) -> None:
    orders = [
        {
            "id": f"order-{number:06}",
            "customer": {"name": f"Customer {number}", "city": "Lisbon"},
            "lines": [{"sku": f"S{number % 97}", "count": 2, "price": 9.5}],
            "note": "Leave it with the neighbour if nobody is in.",
        }
        for number in range(kilobytes * 1000 // _BYTES_AN_ORDER)
    ]
    of_a_run(stand, "shipping", {"size": 12, "orders": orders}, "orders")


def runs(stand: Stand, size: int) -> None:
    with stand.debugger("research") as debugger:

        def run() -> None:
            debugger.release(debugger.start({"size": 4}).resume().id)

        for _ in range(size - 9):
            run()
        stand.time("Python", "one more run", run, 9)
        cards = stand.time("Python", "list", debugger.runs, 3)
    stand.time("worker", "list", stand.worker.runs, 3)
    stand.command("runs")
    stand.time("worker", "open a run", lambda: stand.worker.run(cards[-1].id))
    stand.visit("the Runs page", "runs", "button:has-text('Rename')")
    stand.visit("open a run", f"debugger?graph=research&run={cards[1].id}", "[data-visits]")
    stand.time("worker", "delete", lambda: stand.worker.delete(cards[0].id))


def rows(stand: Stand, size: int) -> None:
    file = stand.folder / "table.csv"
    lines = (f"Row {number},2,{2 + number % 2}" for number in range(size))
    file.write_text("\n".join(["label,size,expected_done", *lines]), encoding="utf-8")
    stand.command("batch", stand.target("research"), file)
    service = stand.worker.service(Experiments)
    (made,) = service.experiments()
    stand.time("worker", "report", partial(service.report, made.id, Query()))
    stand.time("worker", "its next page", partial(service.report, made.id, Query(page=1)))
    stand.time("worker", "download as CSV", partial(service.download, made.id, "csv", Query()))
    address = f"experiments?experiment={made.id}&project=own"
    stand.visit("the report", address, "tbody th")
    stand.time("worker", "delete", partial(service.delete, made.id))


def layers(stand: Stand, size: int) -> None:
    graph = f"layers_{size}"
    input = {"messages": [{"role": "user", "content": "What is the weather in Paris? C0-17"}]}
    of_a_graph(stand, graph)
    service = stand.worker.service(Layers)
    run_id = of_a_run(stand, graph, input, "messages", tab="Changes")
    stand.time("worker", "layer trace", partial(service.passage, run_id), 3)
    stand.time("worker", "estimate the orders", partial(service.estimate, graph))
    stand.command("orders", stand.target(graph), "--input", json.dumps(input), "--swaps", "--yes")
    with stand.debugger(graph) as debugger:
        run = debugger.start(input, breakpoints=[Breakpoint(node="model")]).resume()
        stand.time("Python", "step into a layer", run.step_into, 3)


def calls(stand: Stand, size: int) -> None:
    input = {"messages": [{"role": "user", "content": str(size)}]}
    run_id = of_a_run(stand, "reader", input, "messages", tab="Messages")
    for title in ("Model call", "Usage"):
        stand.open_tab(title)
    playground, last = stand.worker.service(Playground), size - 1
    stand.time("worker", "open the playground", partial(playground.board, run_id, last))
    edit = RequestEdit(system_prompt="Be brief.")
    reply = stand.time("worker", "send a variant", partial(playground.send, run_id, last, edit))
    stand.time("worker", "go on with its reply", partial(playground.go_on, run_id, last, reply.id))
    lines, first = inspect.getsourcelines(sizes.read_page)
    line = Breakpoint(line=f"{sizes.__file__}:{first + len(lines) - 2}", when=f"page == {last}")
    with stand.debugger("reader") as debugger:
        run = stand.time(
            "Python", "run to a line", debugger.start(input, breakpoints=[line]).resume
        )
        stand.time("Python", "step a line", run.step_line)
        stand.time("Python", "evaluate", partial(run.evaluate, "sentence"))


DIMENSIONS: dict[str, tuple[Callable[[Stand, int], None], int, str]] = {
    "nodes": (nodes, 30, "nodes"),
    "steps": (steps, 100, "steps"),
    "calls": (calls, 30, "model calls"),
    "tasks": (tasks, 200, "parallel tasks"),
    "state": (state, 500, "kB in one value"),
    "runs": (runs, 100, "stored runs"),
    "rows": (rows, 300, "rows"),
    "layers": (layers, 3, "layers"),
}
"""Each with its usual size."""
