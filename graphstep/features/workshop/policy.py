"""What a visitor may ask of a worker. Whatever is not listed here is refused."""

from __future__ import annotations

import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphstep.errors import InputError
from graphstep.features.workshop import guards
from graphstep.features.workshop.guards import Guard
from graphstep.features.workshop.host import VisitorHost
from graphstep.models.providers.choice import ModelChoice

TEACHERS_ONLY = "In a workshop, only the teacher can do that."


def _open(names: str, **guarded: Guard) -> dict[str, Guard | None]:
    return {**dict.fromkeys(names.split()), **guarded}


HOST = _open(
    "graph source command pause stop run progress output inspect runs rename delete",
    start=guards.breakpoints,
    set_breakpoints=guards.breakpoints,
    check_breakpoint=guards.breakpoints,
    supply_secrets=guards.secrets,
)
SERVICES = {
    "graphstep.features.builder.service:DraftService": _open(
        "offer read risks save saved open delete graph version source file",
        export=guards.project_export,
    ),
    "graphstep.features.middleware.stacks.service:StackService": _open(
        "catalogue compose take_in open save saved open_saved delete",
        export=guards.project_export,
    ),
    "graphstep.worker.diagnosis.service:DiagnosisService": _open("prove checks examine"),
    "graphstep.features.experiments.service:ExperimentService": _open(
        "estimate_rest cancel experiments table report open_run download delete",
        estimate=guards.experiment_estimate,
        start=guards.experiment,
        resume=guards.at_work,
    ),
    "graphstep.features.lessons.service:TutorService": _open("lessons fork outcome"),
    "graphstep.features.middleware.service:LayerService": _open(
        "agents checks listing estimate exploration cancel passage",
        play=guards.at_work,
        record=guards.at_work,
        explore=guards.exploration,
    ),
    "graphstep.worker.models.service:ModelService": _open(
        "in_use of_run can_switch switch usage set_price"
    ),
    "graphstep.worker.travel.service:TravelService": _open(
        "input_of editable preview fork held_model_call family key_history search compare"
        " compare_states memories memory remember",
        write_as=guards.at_work,
        fork_at_model=guards.at_work,
        export_run=guards.run_export,
        import_run=guards.run_import,
        export_test=guards.test_export,
    ),
    "graphstep.features.workshop.stage:StageService": _open("shown watch fork reach"),
    "graphstep.features.workshop.lending:LendingService": _open("loan choose"),
}
"""By each service's home, its methods that are open, with the guard of each that has one."""


def carry_out(host: VisitorHost, method: str, arguments: Sequence[Any]) -> object:
    host.workshop.limits.check_upload(len(pickle.dumps(arguments)))
    home, offered = None, HOST
    named: Mapping[str, Any] = {}
    if method == "serve":
        home, method, arguments, named = arguments
        offered = SERVICES.get(home, {})
    if method not in offered:
        raise InputError(TEACHERS_ONLY)
    for value in (*arguments, *named.values()):
        if isinstance(value, ModelChoice) and value != host.workshop.lent:
            raise InputError("In a workshop, you can use the offline model, or one that is lent.")
    function: Callable[..., object] = getattr(host.service(home) if home else host, method)
    if (guard := offered[method]) is None:
        return function(*arguments, **named)
    call = inspect.signature(function).bind(*arguments, **named)
    call.apply_defaults()
    return guard(host, call.arguments, lambda: function(*call.args, **call.kwargs))
