import copy
import json
from dataclasses import dataclass
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.func import entrypoint
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from graphstep import Debugger
from graphstep.analysis.changes import changes
from graphstep.analysis.inspector import Inspector
from graphstep.engine.values.equality import same
from graphstep.engine.values.plain import essence, to_plain, to_text
from graphstep.engine.values.spelling import one_line
from tests.engine.driving import finish, start
from tests.engine.shapes import SHAPES, Model, chain, chat, ping_tool


@pytest.fixture
def inspect(tmp_path):
    """Runs a graph to its end, and looks at it through a debugger that has not run it."""

    def run(graph, input=None):
        case = SHAPES[graph]([]) if isinstance(graph, str) else None
        graph = case.graph if case else graph
        with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
            begun = start(debugger, case) if case else debugger.start(input)
            finish(begun, lambda run: run.step())
        return Inspector(Debugger(graph, tmp_path / "runs.sqlite").open(begun.id))

    return run


def test_the_state_shows_reducers_writers_and_the_stack(inspect):
    inspector = inspect("nested_subgraphs")
    state = inspector.state(4)
    assert [(level.name, level.next) for level in state.stack] == [
        ("", ("outer",)),
        ("outer", ("outer/inner",)),
        ("outer/inner", ("outer/inner/y",)),
    ]
    trail, count = state.keys
    assert (trail.reducer, trail.preview, trail.changed) == ("add", '["m", "x"]', True)
    assert (trail.writer, count.reducer, count.is_set) == ("outer/inner/x", "replace", False)
    outermost = inspector.state(4, level=0).keys[0]
    assert (outermost.preview, outermost.changed, outermost.writer) == ("[]", False, "input")


def test_untracked_and_delta_values_show_at_every_snapshot(inspect):
    inspector = inspect("untracked")
    assert [inspector.values(at).get("calls") for at in range(5)] == [None, 1, 2, 3, 4]
    assert inspect("delta_channel").values(8)["trail"] == [*"abcde", "a", "b"]


def test_the_timeline_has_edges_retries_cache_hits_and_the_failed_step(inspect):
    moments = inspect("command").timeline().moments
    assert [set(moment.edges) for moment in moments[:2]] == [
        {("__start__", "choose")},
        {("choose", "b"), ("choose", "c")},
    ]
    (flaky,) = inspect("retries").timeline(1).moments[0].steps
    assert flaky.retries == ("ConnectionError: not yet",) * 2
    steps = [step for moment in inspect("cache").timeline().moments for step in moment.steps]
    assert [step.outcome for step in steps if step.name == "slow"] == ["done", "cached", "cached"]
    tail = inspect("failure_in_a_subgraph").timeline().tail
    assert [(step.name, step.outcome) for step in tail] == [
        ("sub/boom", "failed"),
        ("sub", "failed"),
    ]


def test_a_run_adds_the_routes_and_subgraphs_that_it_showed(inspect):
    seen = {(edge.source, edge.target) for edge in inspect("send").topology().edges}
    assert ("__start__", "each") in seen
    assert {"tools/model", "tools/tools"} <= {
        node.name for node in inspect("sub_agent").topology().nodes
    }


def test_an_effect_tells_what_was_written_from_what_changed(inspect):
    class Chat(TypedDict):
        messages: Annotated[list, add_messages]

    written = [RemoveMessage("a"), AIMessage("better", id="b"), ("user", "thanks")]
    graph = chain(("edit", lambda state: {"messages": written}), schema=Chat)
    history = [HumanMessage("hi", id="a"), AIMessage("draft", id="b")]
    (effect,) = inspect(graph, {"messages": history}).effects()
    assert [message.type for message in effect.writes[0].messages] == ["remove", "ai", "human"]
    assert [
        (c.kind, c.before and c.before.text, c.after and c.after.text) for c in effect.changes
    ] == [
        ("removed", "hi", None),
        ("changed", "draft", "better"),
        ("added", None, "thanks"),
    ]


def test_a_model_call_shows_the_request_as_sent_with_its_tokens(inspect):
    inspector = inspect(create_agent(Model(), [ping_tool([])], system_prompt="Be brief."), chat())
    assert inspector.model_call(at=0) is None
    first, last = inspector.model_call(at=1), inspector.model_call()
    assert (first.number, first.node, first.reply.tool_calls[0].name) == (1, "model", "ping")
    assert [(m.type, m.text) for m in last.request][::3] == [
        ("system", "Be brief."),
        ("tool", "pong hi"),
    ]
    assert (last.tools, last.reply.text, last.input_tokens) == (
        ({"name": "ping"},),
        "saw pong hi",
        4,
    )
    assert inspector.timeline().moments[-1].steps[0].input_tokens == 4


@pytest.mark.parametrize("is_async", [False, True])
def test_a_streamed_reply_is_recorded_once(inspect, is_async):
    from langchain_core.language_models import GenericFakeChatModel

    model = GenericFakeChatModel(messages=iter(["one two three"]))

    def talk(text):
        return [chunk.content for chunk in model.stream(text)]

    async def atalk(text):
        return [chunk.content async for chunk in model.astream(text)]

    call = inspect(entrypoint()(atalk if is_async else talk), "hi").model_call()
    assert (call.total, call.reply.text) == (1, "one two three")


def test_long_values_and_conversations_come_in_pages(inspect):
    inspector = inspect(
        create_agent(Model(rounds=0), []), {"messages": ["x" * 30_000] + ["hi"] * 40}
    )
    newest, oldest = inspector.conversation(), inspector.conversation(page=1)
    assert (newest.total, len(newest.messages), newest.messages[-1].text) == (42, 30, "saw hi")
    assert (len(oldest.messages), oldest.messages[0].omitted) == (12, 10_000)
    pages = [inspector.value("messages", page=n) for n in range(inspector.value("messages").pages)]
    assert len(json.loads("".join(page.text for page in pages))) == 42


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.floats() | st.text("ab", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(VALUES, VALUES)
def test_changes_are_found_exactly_where_values_differ(old, new):
    assert changes({"k": old}, {"k": copy.deepcopy(old)}, 9) == ((), 0)
    assert bool(changes({"k": old}, {"k": new}, 9)[0]) == (not same(old, new))
    json.dumps(to_plain(old), allow_nan=False)


def test_values_that_refuse_to_be_compared_go_by_their_contents():
    @dataclass
    class Touchy:
        size: int
        __hash__ = None

        def __eq__(self, other):
            raise AttributeError

    assert same(Touchy(1), Touchy(1))
    assert not same(Touchy(1), Touchy(2))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, VALUES, st.sampled_from([0, 199, 200, 401]))
def test_a_change_is_found_anywhere_in_a_long_list(old, new, place):
    before, after = ([{"n": n} for n in range(402)] for _ in range(2))
    before[place], after[place] = [old], [new]
    spelled = {json.dumps(each, sort_keys=True).replace("-0.0", "0.0") for each in (old, new)}
    found = changes({"k": before}, {"k": after}, 99)[0]
    assert bool(found) == (len(spelled) == 2)
    assert all(change.place.startswith(f"[{place}][0]") for change in found)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, st.integers(1, 30))
def test_a_preview_is_the_start_of_the_whole_value(value, limit):
    whole = json.dumps(to_plain(value), ensure_ascii=False)
    expected = (whole, True) if len(whole) <= limit else (whole[: limit - 1] + "…", False)
    assert one_line(value, limit) == expected
    assert json.loads(to_text([value])) == [json.loads(whole)]


def test_a_preview_does_not_read_what_it_cannot_show():
    class Unread(dict):
        def items(self):
            raise AssertionError("It was read.")

    assert one_line({"rows": ["x" * 50, Unread()]}, 20) == ('{"rows": ["xxxxxxxx…', False)


def test_a_value_that_holds_itself_or_half_a_character_still_shows():
    ring = ["\ud800"]
    ring.append({"again": ring})
    assert json.loads(to_text(ring)) == ["\ud800", {"again": "<nested too deeply to show>"}]
    assert one_line(ring, 99)[0].endswith('"<nested too deeply to show>"}]')


@pytest.mark.parametrize("calls", [5, "text", [5], [{"function": "look_up"}]], ids=str)
def test_a_dict_that_only_looks_like_a_message_shows(inspect, calls):
    message = {"role": "assistant", "content": "Hello", "id": "1", "tool_calls": calls}
    inspector = inspect(chain(("say", lambda _: {"trail": [message]})), {"trail": []})
    assert inspector.conversation().messages[0].text == "Hello"
    assert essence(message)["content"] == "Hello"
