"""A step as a pytest file, which `graphstep.testing` runs."""

from __future__ import annotations

import datetime
import decimal
import enum
import json
import math
import pathlib
import re
import uuid
from collections import Counter, OrderedDict, deque
from typing import Any, cast

from langchain_core.messages import BaseMessage
from langgraph.types import Send
from pydantic import SecretBytes, SecretStr

from graphstep.analysis.inspector import Inspector
from graphstep.analysis.views import File
from graphstep.common.names import name_of
from graphstep.common.secrets import HIDDEN, Secrets
from graphstep.compat import channels
from graphstep.compat.graphs import AnyGraph
from graphstep.compat.optional import is_error_handler
from graphstep.engine.history import COMPLETED, last_by, upto
from graphstep.engine.notes import notes_of
from graphstep.engine.replay.requests import gist_of_request
from graphstep.engine.resources import graphs_along
from graphstep.engine.server_config import SERVER_IDS, invocations, server_ids
from graphstep.engine.values.plain import as_update, essence, fields_of
from graphstep.errors import InputError, NotFoundError
from graphstep.project.regression.exporting import project_source
from graphstep.storage.journal import Event
from graphstep.structure import code
from graphstep.structure.reach import reach_all, user_functions
from graphstep.views import END, START

_WIDTH = 100


def step_test(inspector: Inspector, step_id: int, where: dict[str, Any]) -> File:
    """`where` has the arguments by which `run_step` finds the graph."""
    step = next((step for step in inspector.history.steps if step.seq == step_id), None)
    if step is None:
        raise NotFoundError(f"This run has no step {step_id}.")
    if step.get("by_hand"):
        raise InputError(f"`{step['name']}` did not run here: its output was written by hand.")
    arguments = {**where, "node": step["name"], **_givens(inspector, step)}
    if project := where.get("project"):
        arguments["project"] = _Code(project_source(pathlib.Path(project)))
    name = re.sub(r"\W+", "_", step["name"], flags=re.ASCII).strip("_").lower() or "step"
    expected = _expected(inspector, step) | _requests(inspector, step)
    secrets = inspector.settings.secrets.with_those_in([arguments, expected])
    call = "".join(
        f"        {key}={_source(value, secrets, 8, len(key) + 1)},\n"
        for key, value in arguments.items()
    )
    checks = "".join(
        f"    assert step.{key} == {_source(value, secrets, 4, len(key) + 16)}\n"
        for key, value in expected.items()
    )
    hidden = f"# {HIDDEN} stands for a secret, which is not exported.\n" * (HIDDEN in call + checks)
    imports = ", ".join(
        [*(name for name in ("Built", "project_near") if f"{name}(" in call), "run_step"]
    )
    text = (
        '"""One step of a recorded run. The node and its tools run; its model does not."""\n\n'
        f"from graphstep.testing import {imports}\n\n\n"
        f"{hidden}def test_{name}():\n    step = run_step(\n{call}    )\n\n{checks}"
    )
    return File(f"test_{name}.py", text.encode())


def _givens(inspector: Inspector, step: Event) -> dict[str, Any]:
    history, resources = inspector.history, inspector.resources
    boundary = last_by(history.boundaries[step["frame"]], step.seq)
    assert boundary is not None
    path = boundary.get("path", "")
    graph = next(graphs_along(resources.graph, path), None) if path else resources.graph
    node = step["name"].removeprefix(f"{path}/" if path else "")
    if graph is None or node not in graph.nodes or is_error_handler(graph.nodes[node]):
        raise InputError(
            f"`{step['name']}` cannot be run by itself: it exists only while another node runs."
            " Export the step of that node instead."
        )
    saver = resources.saver.of_run(boundary.run_id)
    place = boundary["ns"], boundary["checkpoint"]
    state = inspector.states.values(boundary, 0)
    if channels.is_one_value(graph) and not hasattr(graph, "builder"):
        state = {key: saver.channel(*place, key) for key in (START, channels.PREVIOUS)}
    givens: dict[str, Any] = {"state": state}
    if (index := step.get("send")) is not None:
        try:
            givens["sent"] = saver.channel(*place, channels.TASKS)[index].arg
        except (TypeError, LookupError, AttributeError) as error:
            raise resources.database.damaged(f"the `Send` of `{step['name']}`") from error
    inside = _inside(inspector, step)
    keys = {event["key"] for event in inside}
    answers = [
        given[-1]
        for event in history.answers
        if event.kind == "answer" and event.seq < step.seq
        for key, given in resources.value(event).items()
        if key in keys
    ]
    config, context = inspector.settings.known()
    own = config.get("configurable", {})
    if _reads_ids(resources.graph):
        ids = server_ids(config, invocations(history.events[: upto(history.events, step.seq)]) - 1)
        own = {"thread_id": history.thread, **own, **ids}
    optional = {
        "context": context,
        "configurable": own,
        "steps_left": boundary["stop"] - boundary["superstep"]
        if channels.counts_steps(graph)
        else None,
        "store": _items(inspector, inside),
        "replies": [_reply(resources.value(call)) for call in _calls(inspector, step)],
        "answers": answers,
    }
    return givens | {name: value for name, value in optional.items() if value}


def _calls(inspector: Inspector, step: Event) -> list[Event]:
    """The step's model calls that got a reply."""
    keys = {event["key"] for event in _inside(inspector, step)}
    calls = (call for call in inspector.history.model_calls if call["key"] in keys)
    return [call for call in calls if call.seq < step.seq and "error" not in call.data]


def _requests(inspector: Inspector, step: Event) -> dict[str, Any]:
    resources, requests = inspector.resources, []
    for call in _calls(inspector, step):
        texts = resources.journal.texts(call.run_id, resources.value(call)["texts"])
        settings, *messages = map(json.loads, texts)
        requests.append(gist_of_request(settings, messages))
    return {"requests": requests} if requests else {}


def _reads_ids(graph: AnyGraph) -> bool:
    """Whether its code can be seen to use the ids of its run, which most tests can do without."""
    names = {*SERVER_IDS, "server_info", "execution_info"}
    return any(names & code.words(function) for function in user_functions(reach_all(graph)))


def _reply(record: dict[str, Any]) -> Any:
    """Just the message, if the model gave no more. A node may well read its metadata."""
    whole = {name: part for name, part in record.items() if name != "texts"}
    whole["replies"] = [_as_call(message, metadata=True) for message in record["replies"]]
    return whole["replies"][0] if len(whole) == len(record["replies"]) == 1 else whole


def _inside(inspector: Inspector, step: Event) -> list[Event]:
    """The step's earlier tries, the steps of the subgraphs that it ran, and itself."""
    history, keys = inspector.history, {step["key"]}
    for event in history.events:
        if event.kind == "step" and event["name"].startswith(f"{step['name']}/"):
            caller = history.boundaries[event["frame"]][0]
            while caller.get("caller") not in (None, step["key"]):
                caller = history.boundaries[caller["outer"]][0]
            if caller.get("caller") or event["checkpoint"] == step["checkpoint"]:
                keys.add(event["key"])
    return [event for event in history.steps if event["key"] in keys and event.seq <= step.seq]


def _items(inspector: Inspector, steps: list[Event]) -> list[tuple[Any, ...]]:
    """The store's items that the step used, as they were before it."""
    used = [item for step in steps for item in notes_of(inspector.resources, step, "store")]
    first = inspector.history.entered.get(steps[-1]["key"], steps[0])
    snapshot = last_by(inspector.history.snapshots, min(first.seq, steps[0].seq))
    if not used or snapshot is None:
        return []
    store = inspector.store_at(snapshot)
    found = (
        store.get(namespace, key)
        for namespace, key in dict.fromkeys((tuple(n), k) for n, k in used)
    )
    return [(item.namespace, item.key, item.value) for item in found if item]


def _expected(inspector: Inspector, step: Event) -> dict[str, Any]:
    if step["outcome"] == "interrupted":
        asked = [s for s in _inside(inspector, step) if s.get("asks")][-1:]
        found = [i.value for s in asked for i in inspector.resources.value(s)["interrupts"]]
        return {"asked": essence(found)}
    if step["outcome"] not in COMPLETED:
        return {"error": step["error"].partition(":")[0]}
    writes = [(key, value) for key, value in inspector.states.writes(step) if key in step["wrote"]]
    prefix = inspector.history.boundaries[step["frame"]][0].get("path")
    targets = [to.removeprefix(f"{prefix}/" if prefix else "") for _, to in step.get("edges", ())]
    return {"update": as_update(writes), "next": sorted(set(targets) - {END})}


class _Code(str):
    """Python that is written into the test as it is."""


class _Call:
    def __init__(self, function: str, *arguments: Any, **fields: Any) -> None:
        self.arguments, self.fields = (function, *arguments), fields


def _source(value: Any, secrets: Secrets, indent: int, used: int) -> str:
    """Python for a value: on one line if it fits after `used` columns, else an item a line."""
    if isinstance(value, _Code):
        return value
    value = _as_call(value)
    if isinstance(value, _Call):
        ends, items = ("Built(", ")"), [("", item) for item in value.arguments]
        items += [(f"{name}=", item) for name, item in value.fields.items()]
    elif type(value) is dict:
        ends = ("{", "}")
        items = [(f"{_source(key, secrets, 0, 0)}: ", item) for key, item in value.items()]
    elif type(value) in (list, tuple):
        ends = ("[", "]") if type(value) is list else ("(", ",)" if len(value) == 1 else ")")
        items = [("", item) for item in value]
    else:
        if type(value) is str:
            value = secrets.scrub(value, words=False)
        text = repr(secrets.mask(value) if type(value) is bytes else value)
        return f'"{text[1:-1]}"' if type(value) is str and '"' not in value else text
    parts = [label + _source(item, secrets, indent + 4, len(label)) for label, item in items]
    line = ends[0] + ", ".join(parts) + ends[1]
    if "\n" not in line and indent + used + len(line) < _WIDTH:
        return line
    body = "".join(f"{' ' * (indent + 4)}{part},\n" for part in parts)
    return f"{ends[0]}\n{body}{' ' * indent}{ends[1][-1]}"


def _as_call(value: Any, *, metadata: bool = False) -> Any:
    """How to build a value that has no literal."""
    kind, name = type(value), name_of(type(value))
    if kind is float and not math.isfinite(value):
        return _Call(name, str(value))
    if value is None or kind in (str, int, float, bool, bytes, dict, list, tuple, _Call):
        return value
    if isinstance(value, BaseMessage):
        kept = {key: item for key, item in value if (item or key == "content") and key != "type"}
        for noise in () if metadata else ("usage_metadata", "response_metadata"):
            kept.pop(noise, None)
        return _Call(
            f"langchain_core.messages:{kind.__name__}"
            if kind.__module__.startswith("langchain_core")
            else name,
            **kept,
        )
    if isinstance(value, SecretStr | SecretBytes):
        return _Call(name, HIDDEN if isinstance(value, SecretStr) else HIDDEN.encode())
    if isinstance(value, enum.Enum):
        return _Call(name, value.value)
    if isinstance(value, datetime.date | datetime.time):
        return _Call(f"{name}.fromisoformat", value.isoformat())
    if isinstance(value, datetime.timedelta):
        return _Call(name, seconds=value.total_seconds())
    if isinstance(value, decimal.Decimal | uuid.UUID | pathlib.PurePath):
        return _Call(name, str(value))
    if isinstance(value, set | frozenset | deque):
        return _Call(name, list(value))
    if isinstance(value, Send):
        return _Call(name, value.node, value.arg)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _Call(name, *value)
    if kind in (Counter, OrderedDict):
        return _Call(name, dict(value))
    for plain in (str, int, float, dict, list):
        if isinstance(value, plain):
            return _as_call(plain(cast(Any, value)))
    if (fields := fields_of(value)) is not None and all(map(str.isidentifier, fields)):
        return _Call(name, **fields)
    raise InputError(f"This step reads a {kind.__name__}, which cannot be written into a test.")
