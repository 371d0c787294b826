"""What each event of the Experiments page does."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from dataclasses import replace

from components import model_picker
from components.experiments import unrun_tables
from components.experiments.setup import experiments_of
from components.experiments.state import ExperimentsScreen, Pending, Shown
from components.graph_picker import DEBUGGER, address, project_of
from components.screen.events import Event, Handlers
from graphstep.errors import GraphstepError, InputError
from graphstep.features.builder.api import Drafts
from graphstep.features.experiments.presets import sample_tables
from graphstep.features.experiments.views import RAN, Estimate, Variant
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.project import gallery
from graphstep.worker.workspaces import workspace

handlers = Handlers[ExperimentsScreen]()
on = handlers.on
_ResultsHandler = Callable[[ExperimentsScreen, Shown, Event], None]


def perform(screen: ExperimentsScreen, event: Event) -> None:
    if event.action != "refresh":
        screen.errors = {}
    if event.action not in ("refresh", "agree"):
        screen.pending = None
    screen.setup.take(event.typed)
    handlers.dispatch(screen, event)


def on_results(*actions: str) -> Callable[[_ResultsHandler], _ResultsHandler]:
    """Register a handler that takes the experiment in view, and is skipped if there is none."""

    def register(handler: _ResultsHandler) -> _ResultsHandler:
        @on(*actions)
        def with_results(screen: ExperimentsScreen, event: Event) -> None:
            if screen.shown:
                handler(screen, screen.shown, event)

        return handler

    return register


# The form


@on("pick_graph", place="setup")
def _pick_graph(screen: ExperimentsScreen, event: Event) -> None:
    try:
        _use_graph(screen, *json.loads(event.value))
    except GraphstepError:
        screen.setup.revision += 1  # The list goes back to the graph that Start would run.
        raise


def _use_graph(screen: ExperimentsScreen, place: int, side: str, graph: str) -> None:
    if side == "stack":
        side, graph = (
            "gallery",
            workspace(gallery()).service(Stacks).open_saved(graph).graph.card.id,
        )
    elif side == "draft":
        drafts = workspace(gallery()).service(Drafts)
        side, graph = "gallery", drafts.graph(drafts.open(graph)[0].draft).card.id
    setup, project = screen.setup, project_of({"project": side})
    variants = setup.variants()
    variants[place] = Variant(graph)
    # One worker runs an experiment, so its graphs are of one project.
    is_sample = place == 0 and screen.has_sample_graphs
    setup.set_variants(variants if project == setup.project else [variants[place]], project)
    if is_sample and setup.fit.error:
        screen.leave_sample(variants[0])


@on("add_variant", place="setup")
def _add_variant(screen: ExperimentsScreen, event: Event) -> None:
    variants = screen.setup.variants()
    screen.setup.set_variants([*variants, variants[-1]])


@on("remove_variant", place="setup")
def _remove_variant(screen: ExperimentsScreen, event: Event) -> None:
    variants = screen.setup.variants()
    kept = [each for place, each in enumerate(variants) if place != int(event.value)]
    screen.setup.set_variants(kept or variants)


@on("upload", place="setup")
def _upload(screen: ExperimentsScreen, event: Event) -> None:
    name, content = event.value
    screen.setup.use_file(name, base64.b64decode(content))


@on("paste", place="setup")
def _paste(screen: ExperimentsScreen, event: Event) -> None:
    screen.setup.use_file("The pasted table", event.typed["pasted"].encode(errors="replace"))


@on("sample", place="setup")
def _sample(screen: ExperimentsScreen, event: Event) -> None:
    screen.setup.use_file(event.value, sample_tables()[event.value].read_bytes())


@on("clear_table", place="setup")
def _clear_table(screen: ExperimentsScreen, event: Event) -> None:
    unrun_tables.forget(screen.setup)
    screen.setup.clear_table()


@on("preset")
def _preset(screen: ExperimentsScreen, event: Event) -> None:
    if screen.shown is None:  # or it is the second half of a double click
        screen.use_preset(event.value)
        _start(screen, event)


@on("start", place="setup")
def _start(screen: ExperimentsScreen, event: Event) -> None:
    setup, model = screen.setup, model_picker.chosen()
    project, table, design = setup.project, setup.table, setup.design()
    if setup.fit.error:
        return
    if table is None:
        raise InputError("Give it a table of inputs first.")
    service = experiments_of(project)
    if screen.shown and screen.shown.report.columns == tuple(table.columns) and not design.field:
        design = replace(design, expected=screen.shown.report.expected)  # as for the last time

    def go() -> None:
        screen.show(project, service.start(design, table, model).id)
        unrun_tables.forget(setup)

    _once_agreed(screen, service.estimate(design, len(table.rows), model), go)


def _once_agreed(screen: ExperimentsScreen, estimate: Estimate, go: Callable[[], None]) -> None:
    if estimate.models:
        screen.pending = Pending(estimate, go)
    else:
        go()


@on("agree", place="setup")
def _agree(screen: ExperimentsScreen, event: Event) -> None:
    pending, screen.pending = screen.pending, None
    if pending:
        pending.go()


@on("open")
def _open(screen: ExperimentsScreen, event: Event) -> None:
    side, _, experiment_id = event.value.partition(" ")
    screen.open(project_of({"project": side}), experiment_id)


@on("home")
def _home(screen: ExperimentsScreen, event: Event) -> None:
    screen.shown = None


@on("delete")
def _delete(screen: ExperimentsScreen, event: Event) -> None:
    side, _, experiment_id = event.value.partition(" ")
    experiments_of(project_of({"project": side})).delete(experiment_id)
    if screen.shown and screen.shown.id == experiment_id:
        screen.shown = None


@on("decimal", place="setup")
def _decimal(screen: ExperimentsScreen, event: Event) -> None:
    screen.setup.use_decimal(event.value)


@on("typed", place="setup")
def _typed(screen: ExperimentsScreen, event: Event) -> None:
    """Every event brings what was typed."""


@on("refresh")
def _refresh(screen: ExperimentsScreen, event: Event) -> None:
    screen.refresh()


# The results


@on_results("tab")
def _tab(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.tab = event.value


@on_results("fold")
def _fold(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    variant, subgraph = event.value
    shown.toggled ^= {(variant, subgraph)}


@on_results("count_by")
def _count_by(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.look(shown.service.count_by(shown.id, event.value))


@on_results("expect")
def _expect(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.look(shown.service.expect(shown.id, event.value))


@on_results("list")
def _list(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.look(replace(shown.query, show=event.value, having=None, page=0))
    shown.tab = "rows"


@on_results("list_having", "list_node")
def _list_having(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    is_node = event.action == "list_node"
    name, value = (RAN + event.value, "true") if is_node else json.loads(event.value)
    shown.look(replace(shown.query, show="all", having=(name, value), page=0))
    shown.tab = "rows"


@on_results("page")
def _page(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.look(replace(shown.query, page=int(event.value)))


@on_results("cancel")
def _cancel(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    shown.service.cancel(shown.id)
    shown.look()


@on_results("resume")
def _resume(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    model, failed = model_picker.chosen(), event.value == "failed"

    def go() -> None:
        shown.service.resume(shown.id, model, failed=failed)
        shown.look()

    _once_agreed(screen, shown.service.estimate_rest(shown.id, model, failed=failed), go)


@on_results("debug")
def _debug(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    run = shown.service.open_run(shown.id, int(event.value))
    screen.leaves_for = DEBUGGER, address(shown.project, run.graph) | {"run": run.id}


@on_results("download")
def _download(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    content = shown.service.download(shown.id, event.value, shown.query)
    screen.save_file(f"experiment-{shown.id[:6]}.{event.value}", content)


@on_results("restart")
def _restart(screen: ExperimentsScreen, shown: Shown, event: Event) -> None:
    workspace(shown.project).reload(force=True)
    shown.look()
