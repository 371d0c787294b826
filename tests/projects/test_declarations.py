"""Each call that is declared for the worker has a method there that takes its arguments."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import graphstep
from graphstep.analysis.inspector import Inspector
from graphstep.worker.api import Inspection, Supervision, Workspace
from graphstep.worker.host import Host
from graphstep.worker.services import Call

PACKAGE = Path(graphstep.__file__).parent


def services():
    for file in PACKAGE.rglob("*.py"):
        if "\n@served_by(" in file.read_text(encoding="utf-8"):
            name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
            for each in vars(import_module(name)).values():
                if getattr(each, "_is_protocol", False) and each.__module__ == name:
                    yield each


def declared():
    for protocol in [Inspection, Supervision, Workspace, *services()]:
        for name, method in vars(protocol).items():
            is_call = protocol is not Workspace or hasattr(method, "rules")
            if is_call and not name.startswith("_"):
                count = len(inspect.getfullargspec(inspect.unwrap(method)).args) - 1
                named = inspect.getfullargspec(inspect.unwrap(method)).kwonlyargs
                yield protocol, Call.to(method, *[None] * count, **dict.fromkeys(named))


def test_each_call_is_served_under_its_own_parameter_names():
    calls = list(declared())
    assert len(calls) > 80
    for protocol, call in calls:
        arguments = dict(call.arguments)
        server = pkgutil.resolve_name(call.service) if call.service else Host
        if protocol is Inspection:
            server = Inspector
            del arguments["run_id"]
        try:
            inspect.signature(getattr(server, call.method)).bind(None, **arguments)
        except TypeError as error:
            raise AssertionError(f"{call.name} does not fit {server.__name__}") from error


def test_what_a_viewer_may_call_names_a_run_or_a_graph():
    viewed = [call for _, call in declared() if call.rules.who == "viewer"]
    assert viewed
    for call in viewed:
        assert call.rules.repeatable, call.name
        assert {"run_id", "graph_id"} & call.arguments.keys(), call.name
