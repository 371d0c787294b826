"""The scenario that a run has played, for another version of its agent to play."""

from __future__ import annotations

from graphstep.analysis.inspector import Inspector
from graphstep.common.findings import Scenario
from graphstep.engine.history import History
from graphstep.engine.resources import Resources
from graphstep.engine.run import Run
from graphstep.engine.values.plain import to_plain
from graphstep.views import Json


def scenario_of(run: Run) -> Scenario:
    """Its first input, with the settings and answers. It has secrets, and stays in the worker."""
    reader, given = run.reader, Inspector(run).given()
    settings = reader.settings
    settings.ready(reader.resources.graph.context_schema)
    # What is shown of a run leaves its secrets out, and those are texts.
    configurable = settings.config.get("configurable") or {}
    texts = {name: value for name, value in configurable.items() if isinstance(value, str)}
    config = given.config or {}
    config = {**config, "configurable": {**config.get("configurable", {}), **texts}}
    answers = _answers(reader.history, reader.resources)
    return Scenario(given.input, (), answers, to_plain(settings.context), config)


def _answers(history: History, resources: Resources) -> tuple[Json, ...]:
    """In the order given. An event has all the answers of each task, the new one last."""
    events = (event for event in history.answers if event.kind == "answer")
    return tuple(given[-1] for event in events for given in resources.value(event).values())
