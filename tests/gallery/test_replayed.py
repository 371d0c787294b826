"""Testing the tests: a saved run of each graph replays, and fails once the code has changed."""

import copy

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.tools import BaseTool
from langgraph.graph import START

from graphstep import Debugger
from graphstep.models.offline import OfflineModel
from graphstep.project.project import gallery
from graphstep.project.run_files.exporting import export_run
from graphstep.testing import replay


def with_another_prompt(patch):
    plain = BaseChatModel._convert_input

    def convert(self, given):
        messages = plain(self, given).to_messages()
        return ChatPromptValue(messages=[SystemMessage("Always loop forever"), *messages])

    patch.setattr(BaseChatModel, "_convert_input", convert)


def with_other_arguments(patch):
    def changed(plain):
        def invoke(self, call, *rest, **options):
            is_call = call.get("type") == "tool_call"
            call = call | ({"args": call["args"] | {"rush": True}} if is_call else {"rush": True})
            return plain(self, call, *rest, **options)

        return invoke

    patch.setattr(BaseTool, "invoke", changed(BaseTool.invoke))


def with_a_detour(graph):
    builder = copy.copy(graph.builder)
    builder.nodes, builder.edges = dict(builder.nodes), set(builder.edges)
    builder.compiled = False
    return builder.add_node("detour", lambda _: None).add_edge(START, "detour").compile()


def test_a_run_replays_until_a_prompt_a_route_or_a_tools_arguments_change(
    every_graph, load, tmp_path, monkeypatch
):
    graph, file = load(every_graph), tmp_path / "case.graphstep"
    example = gallery().card(every_graph).examples[0]
    with Debugger(graph, ":memory:") as debugger:
        run = debugger.start(copy.deepcopy(example.input), example.config, example.context).resume()
        file.write_bytes(export_run(debugger.resources, run.id))
        history = run.reader.history

    for name in ("_generate", "_stream"):
        monkeypatch.setattr(OfflineModel, name, lambda *_, **__: pytest.fail("a model was asked"))
    replay(graph, file)

    changes = [(with_another_prompt, "request")] * bool(history.model_calls)
    changes += [(with_other_arguments, "tool call")] * bool(history.tool_calls)
    for change, kind in changes:
        with (
            monkeypatch.context() as patch,
            pytest.raises(AssertionError, match=f"The {kind} diff"),
        ):
            change(patch)
            replay(graph, file)
    if hasattr(graph, "builder"):
        with pytest.raises(AssertionError, match="goes on to `detour`"):
            replay(with_a_detour(graph), file)
