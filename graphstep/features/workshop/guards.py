"""The guards that `policy` puts round some of a visitor's calls.

Each is given the call's arguments by name, which it may change, and `go`, which makes the call.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeAlias

from graphstep.engine.settings import stored_settings
from graphstep.errors import InputError
from graphstep.features.middleware.observing import MOST_STEPS
from graphstep.features.middleware.operations import planned
from graphstep.features.middleware.variants import variant_of
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.screening import check_breakpoints, check_secrets
from graphstep.features.workshop.unstored import within_limits
from graphstep.project.run_files.records import check_unpacked, graph_in
from graphstep.project.settings import Settings

_Given: TypeAlias = dict[str, Any]
_Go: TypeAlias = Callable[[], Any]
Guard: TypeAlias = Callable[[VisitorHost, _Given, _Go], object]

MOST_LANES = 2
"""How many runs of a visitor's experiment are made at once."""

_NO_GRAPH = "In a workshop, a run file opens only if its graph is in the gallery or the project."


def at_work(host: VisitorHost, given: _Given, go: _Go) -> object:
    with host.setting_to_work():
        return go()


def breakpoints(host: VisitorHost, given: _Given, go: _Go) -> object:
    one = [given["point"]] if "point" in given else []
    check_breakpoints([*one, *given.get("points", ()), *given.get("breakpoints", ())])
    return go()


def secrets(host: VisitorHost, given: _Given, go: _Go) -> object:
    check_secrets(given["secrets"])
    return go()


def experiment_estimate(host: VisitorHost, given: _Given, go: _Go) -> object:
    _check_design(host, given, given["rows"])
    return go()


def experiment(host: VisitorHost, given: _Given, go: _Go) -> object:
    _check_design(host, given, len(given["table"].rows))
    return at_work(host, given, go)


def exploration(host: VisitorHost, given: _Given, go: _Go) -> object:
    # Its runs are not stored, so the limit of steps does not see them.
    if variant_of(given["graph_id"]).base.startswith("draft:"):
        raise InputError("In a workshop, explore the stack itself, and not a draft that holds it.")
    config = Settings.given(given["scenario"].config, None).config or {}
    if isinstance(most := config.get("recursion_limit"), int) and most > MOST_STEPS:
        raise InputError(f"In a workshop, explore with a `recursion_limit` up to {MOST_STEPS:,}.")
    with ExitStack() as resources:
        plan, _ = planned(host.loader, resources, given["graph_id"], given["agent"])
    orders = plan.swap_orders if given["swaps"] else plan.classes
    if orders is None or len(orders) > host.workshop.limits.explorer_runs:
        advice = "Turn some layers off" if given["swaps"] else "Choose pairwise swaps"
        raise InputError(
            f"In this workshop, exploring may take {host.workshop.limits.explorer_runs:,} runs,"
            f" and this would take more. {advice}."
        )
    return at_work(host, given, go)


def project_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    with host.setting_to_work(), within_limits(host):
        return go()


def run_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    file = go()
    return replace(file, content=host.hider.run_file(file.content))


def run_import(host: VisitorHost, given: _Given, go: _Go) -> object:
    check_unpacked(given["content"], host.workshop.limits.unpacked_bytes)
    if not host.loader.is_listed(graph_id := graph_in(given["content"])):
        raise InputError(_NO_GRAPH)
    host.graph(graph_id)
    with host.database.transaction(alone=True):  # so that a refusal leaves nothing of it
        card = go()
        if card.graph != graph_id:
            raise InputError(_NO_GRAPH)
        stored = stored_settings(host.database, card.id)
        if stored.has_instances:
            raise InputError("In a workshop, a run file's settings cannot hold Python objects.")
        host.loader.check(graph_id, Settings(*stored.known()))
        return card


def test_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    if not host.loader.is_listed(host.run(given["run_id"]).card.graph):
        raise InputError("This graph is only in the workshop's database. Export it instead.")
    return go()


def _check_design(host: VisitorHost, given: _Given, rows: int) -> None:
    design, limits = given["design"], host.workshop.limits
    if (runs := design.runs(rows)) > limits.batch_runs:
        raise InputError(
            f"That would be {runs:,} runs, and this workshop's limit is {limits.batch_runs:,}."
            " Use fewer rows or repeats."
        )
    for variant in design.variants:
        host.loader.check(variant.graph, Settings.given(variant.config, variant.context))
    given["design"] = replace(
        design,
        at_once=min(design.at_once, MOST_LANES),
        max_nodes=min(design.max_nodes, max(1, limits.steps // 2)),
    )
