"""What a visitor may ask of a worker: the calls that are declared for guests, within limits.

Some calls have a guard. It is given the call's arguments by name, which it may change, and `go`,
which makes the call.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import Any, TypeAlias
from zipfile import ZipFile

from graphstep.common.phrases import listed
from graphstep.engine.settings import stored_settings
from graphstep.errors import InputError
from graphstep.features.builder.api import Drafts
from graphstep.features.experiments.api import Experiments
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.observing import MOST_STEPS
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.features.middleware.variants import variant_of
from graphstep.features.playground.api import Playground
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.screening import NO_LINES, check_breakpoints, check_secrets
from graphstep.features.workshop.settings import SAMPLING
from graphstep.features.workshop.unstored import within_limits
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery
from graphstep.project.run_files.records import RUN_FILE_SUFFIX, check_unpacked, graph_in
from graphstep.project.settings import Settings
from graphstep.storage.journal import Journal
from graphstep.storage.runs import Runs
from graphstep.worker.api import Workspace
from graphstep.worker.services import Call
from graphstep.worker.travel.api import Travel

_Given: TypeAlias = dict[str, Any]
_Go: TypeAlias = Callable[[], Any]

TEACHERS_ONLY = "In a workshop, only the teacher can do that."

MOST_LANES = 2
"""How many runs of a visitor's experiment are made at once."""

# With a `type`, some providers take a tool for one of their own, such as a web search, and bill it.
_OF_A_TOOL = ("name", "description", "parameters", "input_schema", "strict")
_NO_GRAPH = "In a workshop, a run file opens only if its graph is in the gallery or the project."


def carry_out(host: VisitorHost, call: Call) -> object:
    """Answer a visitor's call, or raise `InputError` if it is not for visitors."""
    given = dict(call.arguments)
    host.workshop.limits.check_upload(len(pickle.dumps(given)))
    if call.rules.who == "owner":
        raise InputError(TEACHERS_ONLY)
    for value in given.values():
        if isinstance(value, ModelChoice) and value != host.workshop.lent:
            raise InputError("In a workshop, you can use the offline model, or one that is lent.")

    def go() -> object:
        with host.setting_to_work(call.rules.starts_work):
            return host.answer(replace(call, arguments=given))

    guard = _GUARD_OF.get(call.name)
    return guard(host, given, go) if guard else go()


def _breakpoints(host: VisitorHost, given: _Given, go: _Go) -> object:
    one = [given["point"]] if "point" in given else []
    check_breakpoints([*one, *given.get("points", ()), *given.get("breakpoints", ())])
    return go()


def _command(host: VisitorHost, given: _Given, go: _Go) -> object:
    if given["command"].name == "line":
        raise InputError(NO_LINES)
    return go()


def _secrets(host: VisitorHost, given: _Given, go: _Go) -> object:
    check_secrets(given["secrets"])
    return go()


def _experiment_estimate(host: VisitorHost, given: _Given, go: _Go) -> object:
    _check_design(host, given, given["rows"])
    return go()


def _experiment(host: VisitorHost, given: _Given, go: _Go) -> object:
    _check_design(host, given, len(given["table"].rows))
    return go()


def _unrun_table(host: VisitorHost, given: _Given, go: _Go) -> object:
    variant = given["unrun"].variant
    host.loader.check(variant.graph, Settings.given(variant.config, variant.context))
    return go()


def _exploration(host: VisitorHost, given: _Given, go: _Go) -> object:
    # Its runs are not stored, so the limit of steps does not see them.
    if variant_of(given["graph_id"]).base.startswith("draft:"):
        raise InputError("In a workshop, explore the stack itself, and not a draft that holds it.")
    config = Settings.given(given["scenario"].config, None).config or {}
    if isinstance(most := config.get("recursion_limit"), int) and most > MOST_STEPS:
        raise InputError(f"In a workshop, explore with a `recursion_limit` up to {MOST_STEPS:,}.")
    return go()


def _change_among_layers(host: VisitorHost, given: _Given, go: _Go) -> object:
    _check_layers_are_open(host, host.run(given["run_id"]).card.graph)
    return go()


def _passage(host: VisitorHost, given: _Given, go: _Go) -> object:
    """A change that would be refused is not offered."""
    passage = go()
    if passage and passage.pause and _are_layers_closed(host, host.run(given["run_id"]).card.graph):
        return replace(passage, pause=replace(passage.pause, actions=()))
    return passage


def _are_layers_closed(host: VisitorHost, graph_id: str) -> bool:
    """A layer of the teacher's may be all that guards a tool, and a change would get round it."""
    return host.project != gallery() and host.loader.is_listed(variant_of(graph_id).base)


def _check_layers_are_open(host: VisitorHost, graph_id: str) -> None:
    if _are_layers_closed(host, graph_id):
        raise InputError(
            "In a workshop, you can step through the layers of the teacher's agents, but change"
            " things there only in the gallery and in your own stacks."
        )


def _variant(host: VisitorHost, given: _Given, go: _Go) -> object:
    """The teacher pays by the call, for the model that they chose."""
    edit = given["edit"]
    if edit.model_name or edit.settings.keys() - SAMPLING:
        raise InputError(
            f"In a workshop, the model stays as it is, and you can set only {listed(SAMPLING)}."
        )
    if any(isinstance(tool, dict) and tool.keys() - _OF_A_TOOL for tool in edit.tools.values()):
        raise InputError(f"In a workshop, a tool's definition can hold only {listed(_OF_A_TOOL)}.")
    return go()


def _project_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    with host.setting_to_work(), within_limits(host):
        return go()


def _run_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    file = go()
    return replace(file, content=host.hider.run_file(file.content))


def _run_test_export(host: VisitorHost, given: _Given, go: _Go) -> object:
    file = go()
    with ZipFile(BytesIO(file.content)) as plain, ZipFile(hidden := BytesIO(), "w") as archive:
        for name in plain.namelist():
            is_run, content = name.endswith(RUN_FILE_SUFFIX), plain.read(name)
            archive.writestr(name, host.hider.run_file(content) if is_run else content)
    return replace(file, content=hidden.getvalue())


def _run_import(host: VisitorHost, given: _Given, go: _Go) -> object:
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
        if _has_changes_inside(host, card.id):
            _check_layers_are_open(host, graph_id)
        return card


def _has_changes_inside(host: VisitorHost, run_id: str) -> bool:
    """Whether a run, or any of the others in its file, was changed among layers."""
    journal, family = Journal(host.database), Runs(host.database).family(run_id)
    events = (event for each, *_ in family for event in journal.events(each, kind="inside"))
    return any("action" in event.data for event in events)


def _test_export(host: VisitorHost, given: _Given, go: _Go) -> object:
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


_GUARDS: dict[Callable[..., object], Callable[[VisitorHost, _Given, _Go], object]] = {
    Workspace.start: _breakpoints,
    Workspace.set_breakpoints: _breakpoints,
    Workspace.check_breakpoint: _breakpoints,
    Workspace.command: _command,
    Workspace.supply_secrets: _secrets,
    Drafts.export: _project_export,
    Stacks.export: _project_export,
    Experiments.estimate: _experiment_estimate,
    Experiments.start: _experiment,
    Experiments.keep_unrun: _unrun_table,
    Layers.explore: _exploration,
    Layers.passage: _passage,
    Layers.change_here: _change_among_layers,
    Playground.send: _variant,
    Travel.export_run: _run_export,
    Travel.export_run_test: _run_test_export,
    Travel.import_run: _run_import,
    Travel.export_test: _test_export,
}
_GUARD_OF = {declared.__qualname__: guard for declared, guard in _GUARDS.items()}
