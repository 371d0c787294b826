"""What each event of the Experiments page does."""

from __future__ import annotations

import base64
import json
import secrets
from collections.abc import Callable
from dataclasses import replace

from components import model_picker
from components.experiments.desk import Desk, Pending, Shown, experiments_of
from components.graph_picker import address, project_of
from components.workbench.events import Event
from graphstep.authoring.api import Stacks
from graphstep.errors import GraphstepError, InputError
from graphstep.experiments.presets import sample_tables
from graphstep.experiments.views import RAN, Estimate, Query, Variant
from graphstep.projects.project import gallery
from graphstep.projects.workspaces import workspace


def perform(desk: Desk, event: Event) -> None:
    if event.action != "refresh":
        desk.errors = {}
    if event.action not in ("refresh", "agree"):
        desk.pending = None
    desk.setup.take(event.typed)
    try:
        if event.action in _ON_SETUP:
            _ON_SETUP[event.action](desk, event)
        elif desk.shown:
            _ON_RESULTS[event.action](desk, desk.shown, event)
    except GraphstepError as error:
        desk.errors["setup" if event.action in _IN_FORM else "main"] = error


# The form


def _pick_graph(desk: Desk, event: Event) -> None:
    place, side, graph = json.loads(event.value)
    if side == "stack":
        side, graph = (
            "gallery",
            workspace(gallery()).service(Stacks).open_saved(graph).graph.card.id,
        )
    setup, project = desk.setup, project_of({"project": side})
    variants = setup.variants()
    variants[place] = Variant(graph)
    # One worker runs an experiment, so its graphs are of one project.
    setup.set_variants(variants if project == setup.project else [variants[place]], project)


def _add_variant(desk: Desk, event: Event) -> None:
    variants = desk.setup.variants()
    desk.setup.set_variants([*variants, variants[-1]])


def _remove_variant(desk: Desk, event: Event) -> None:
    variants = desk.setup.variants()
    kept = [each for place, each in enumerate(variants) if place != int(event.value)]
    desk.setup.set_variants(kept or variants)


def _upload(desk: Desk, event: Event) -> None:
    name, content = event.value
    desk.setup.use_file(name, base64.b64decode(content))


def _paste(desk: Desk, event: Event) -> None:
    desk.setup.use_file("The pasted table", event.typed["pasted"].encode(errors="replace"))


def _sample(desk: Desk, event: Event) -> None:
    desk.setup.use_file(event.value, sample_tables()[event.value].read_bytes())


def _preset(desk: Desk, event: Event) -> None:
    if desk.shown is None:  # or it is the second half of a double click
        desk.use_preset(event.value)
        _start(desk, event)


def _start(desk: Desk, event: Event) -> None:
    setup, model = desk.setup, model_picker.chosen()
    project, table, design = setup.project, setup.table, setup.design()
    if setup.fit.error:
        return
    if table is None:
        raise InputError("Give it a table of inputs first.")
    service = experiments_of(project)

    def go() -> None:
        desk.show(project, service.start(design, table, model).id)

    _once_agreed(desk, service.estimate(design, len(table.rows), model), go)


def _once_agreed(desk: Desk, estimate: Estimate, go: Callable[[], None]) -> None:
    if estimate.models:
        desk.pending = Pending(estimate, go)
    else:
        go()


def _agree(desk: Desk, event: Event) -> None:
    pending, desk.pending = desk.pending, None
    if pending:
        pending.go()


def _open(desk: Desk, event: Event) -> None:
    side, _, experiment_id = event.value.partition(" ")
    desk.open(project_of({"project": side}), experiment_id)


def _home(desk: Desk, event: Event) -> None:
    desk.shown = None


def _delete(desk: Desk, event: Event) -> None:
    side, _, experiment_id = event.value.partition(" ")
    experiments_of(project_of({"project": side})).delete(experiment_id)
    if desk.shown and desk.shown.id == experiment_id:
        desk.shown = None


_IN_FORM: dict[str, Callable[[Desk, Event], object]] = {
    "pick_graph": _pick_graph,
    "add_variant": _add_variant,
    "remove_variant": _remove_variant,
    "upload": _upload,
    "paste": _paste,
    "sample": _sample,
    "decimal": lambda desk, event: desk.setup.use_decimal(event.value),
    "typed": lambda desk, event: None,
    "start": _start,
    "agree": _agree,
}
_ON_SETUP = _IN_FORM | {
    "preset": _preset,
    "open": _open,
    "home": _home,
    "delete": _delete,
    "refresh": lambda desk, event: desk.refresh(),
}


# The results


def _tab(desk: Desk, shown: Shown, event: Event) -> None:
    shown.tab = event.value


def _fold(desk: Desk, shown: Shown, event: Event) -> None:
    variant, subgraph = event.value
    shown.toggled ^= {(variant, subgraph)}


def _count_by(desk: Desk, shown: Shown, event: Event) -> None:
    shown.look(Query(event.value))


def _expect(desk: Desk, shown: Shown, event: Event) -> None:
    shown.look(Query(shown.report.field, event.value))


def _list(desk: Desk, shown: Shown, event: Event) -> None:
    shown.look(replace(shown.query, show=event.value, having=None, page=0))
    shown.tab = "rows"


def _list_having(desk: Desk, shown: Shown, event: Event) -> None:
    is_node = event.action == "list_node"
    name, value = (RAN + event.value, "true") if is_node else json.loads(event.value)
    shown.look(replace(shown.query, show="all", having=(name, value), page=0))
    shown.tab = "rows"


def _page(desk: Desk, shown: Shown, event: Event) -> None:
    shown.look(replace(shown.query, page=int(event.value)))


def _cancel(desk: Desk, shown: Shown, event: Event) -> None:
    shown.service.cancel(shown.id)
    shown.look()


def _resume(desk: Desk, shown: Shown, event: Event) -> None:
    def go() -> None:
        shown.service.resume(shown.id)
        shown.look()

    _once_agreed(desk, shown.service.estimate_rest(shown.id), go)


def _debug(desk: Desk, shown: Shown, event: Event) -> None:
    run = shown.service.open_run(shown.id, int(event.value))
    desk.debug = address(shown.project, run.graph) | {"run": run.id}


def _download(desk: Desk, shown: Shown, event: Event) -> None:
    content = shown.service.download(shown.id, event.value, shown.query)
    desk.download = {
        "id": secrets.token_hex(8),
        "name": f"experiment-{shown.id[:6]}.{event.value}",
        "base64": base64.b64encode(content).decode(),
    }


def _restart(desk: Desk, shown: Shown, event: Event) -> None:
    workspace(shown.project).reload(force=True)
    shown.look()


_ON_RESULTS: dict[str, Callable[[Desk, Shown, Event], None]] = {
    "tab": _tab,
    "fold": _fold,
    "count_by": _count_by,
    "expect": _expect,
    "list": _list,
    "list_having": _list_having,
    "list_node": _list_having,
    "page": _page,
    "cancel": _cancel,
    "resume": _resume,
    "debug": _debug,
    "download": _download,
    "restart": _restart,
}
