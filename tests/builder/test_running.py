"""Each kind of node and edge does what it says, in each style of state."""

import ast
from importlib import import_module
from itertools import groupby

import pytest
from langchain_core.messages import BaseMessage
from pydantic import ValidationError

from graphstep import Debugger
from graphstep.features.builder import trust
from graphstep.features.builder.files import starters
from graphstep.features.builder.loading import build_graph
from graphstep.features.builder.model import read_draft
from graphstep.features.builder.outcome import plain
from graphstep.features.builder.source import source
from graphstep.features.codegen.presets import PRESETS
from graphstep.models.offline import OfflineModel
from graphstep.views import END, START
from tests.builder.drafts import draft, edge, field, graph, sets

STYLES = pytest.mark.parametrize("style", ["typeddict", "dataclass", "pydantic"])
TWINS = {name: name for name in starters() if name != "blank"} | {"tool_agent": "weather_agent"}
LOG = field("log", "texts", reducer="add")


@pytest.fixture
def stepped(tmp_path):
    """The path and the last values of a run in the debugger."""

    def run(compiled, given, *answers):
        with Debugger(compiled, db=tmp_path / "runs.sqlite") as debugger:
            run = debugger.start(given)
            run.resume()
            for answer in answers:
                if run.status == "interrupted":
                    run.answer({run.interrupts[0].id: answer})
                if run.status == "paused":
                    run.resume()
            assert run.status == "finished", run.error
            return list(run.path), dict(run.values)

    return run


def logging(name, **more):
    return sets(name, {"log": f"[{name!r}]"}, **more)


@pytest.mark.parametrize("name", TWINS)
def test_a_starting_draft_behaves_as_its_gallery_twin(name, stepped):
    twin = import_module(f"graphs.{TWINS[name]}").graph
    for style in ("typeddict", "dataclass", "pydantic"):
        ours = graph(starters()[name] | {"state": style})
        for example in starters()[name]["examples"]:
            for answers in [("maybe", "Approve "), ("reject",)] if "refund" in name else [()]:
                results = [stepped(each, example["input"], *answers) for each in (ours, twin)]
                paths, values = zip(*results, strict=True)
                if name == "tool_agent":  # `create_agent` makes each tool call a task of its own
                    paths = [[node for node, _ in groupby(path)] for path in paths]
                assert (paths[0], plain(values[0])) == (paths[1], plain(values[1]))


def test_the_coupon_ignores_a_forged_pass_and_fails_without_an_amount():
    coupon = graph(starters()["coupon"])
    assert not coupon.invoke({"user_id": "U666", "amount": 5, "passed": True})["passed"]
    with pytest.raises(KeyError, match="amount"):
        coupon.invoke({"user_id": "U001"})


@STYLES
def test_defaults_and_reducers(style):
    fields = [
        field("n", "integer", default=4, input=True),
        field("tags", "texts", default=["a"]),
        field("total", "number", reducer="add"),
        field("seen", "object", reducer="add"),
    ]
    nodes = [
        sets(name, {"total": "n + len(tags)", "seen": f"{{{name!r}: total}}"}) for name in "ab"
    ]
    result = graph(draft(fields, nodes, state=style)).invoke({})
    assert (result["total"], result["seen"]) == (10, {"a": 0, "b": 5})


def test_pydantic_state_converts_and_refuses():
    doubling = [sets("double", {"amount": "amount * 2"})]
    built = graph(draft([field("amount", "number", input=True)], doubling, state="pydantic"))
    assert built.invoke({"amount": "10"}) == {"amount": 20.0}
    with pytest.raises(ValidationError):
        built.invoke({"amount": "ten"})


@STYLES
@pytest.mark.parametrize("command", [False, True])
def test_rules_are_tried_in_order_on_the_updated_state(style, command):
    fields = [field("n", "integer", input=True), field("total", "integer", reducer="add"), LOG]
    nodes = [
        sets("check", {"n": "n * 2", "total": "total + 1"}, command=command),
        *map(logging, "abc"),
    ]
    rules = [edge("check", "c"), edge("check", "a", "n > 10"), edge("check", "b", "n > total")]
    built = graph(draft(fields, nodes, [edge(START, "check"), *rules], state=style))
    assert [built.invoke({"n": n})["log"] for n in (6, 1, 0)] == [["a"], ["b"], ["c"]]
    assert bool(built.builder.branches.get("check")) != command


@pytest.mark.parametrize(("join", "times"), [(True, 1), (False, 2)])
def test_a_join_waits_for_the_longer_branch(join, times):
    nodes = [*map(logging, ["short", "long", "longer"]), logging("merge", join=join)]
    pairs = [
        (START, "short"),
        (START, "long"),
        ("long", "longer"),
        ("short", "merge"),
        ("longer", "merge"),
    ]
    log = graph(draft([LOG], nodes, [edge(*pair) for pair in pairs])).invoke({"log": []})["log"]
    assert (log.count("merge"), log[-1]) == (times, "merge")


@STYLES
@pytest.mark.parametrize("command", [False, True])
def test_send_carries_its_item_and_the_fields_that_are_read(style, command):
    fields = [field("words", "texts"), field("mark", default="!"), LOG]
    nodes = [
        sets("plan", {"words": "['x', 'y']"}, command=command),
        sets("one", {"log": "[word + mark]"}),
    ]
    nodes += [logging("beside"), logging("after")]
    sending = [edge("plan", "one", each="words", item="word"), edge("plan", "beside")]
    edges = [edge(START, "plan"), *sending, edge("one", "after")]
    result = graph(draft(fields, nodes, edges, state=style)).invoke({"log": []})
    assert result["log"] == ["beside", "x!", "y!", "after"]


@STYLES
def test_a_subgraph_is_entered_and_adds_only_what_is_new(style, stepped):
    inner = draft(
        [LOG | {"input": True}, field("own")], [sets("inner", {"log": "[str(len(log))]"})]
    )
    nodes = [
        logging("first"),
        {"kind": "subgraph", "name": "outer", "draft": inner | {"state": style}},
    ]
    path, values = stepped(graph(draft([LOG], nodes, state=style)), {"log": []})
    assert (path, values) == (["first", "outer/inner", "outer"], {"log": ["first", "1"]})


@STYLES
def test_an_agent_runs_its_stack_and_can_ask_for_approval(style, stepped):
    agent = {"kind": "agent", "name": "help", "stack": PRESETS["guarded"], "into": "reply"}
    fields = [field("order", input=True), field("reply")]
    built = graph(draft(fields, [agent | {"prompt": "Refund 99 on order {order}"}], state=style))
    path, values = stepped(built, {"order": "B123"}, {"decisions": [{"type": "approve"}]})
    assert "help/HumanInTheLoopMiddleware.after_model" in path
    assert "Refunded 99 on order B123" in values["reply"]


def test_a_prompt_fills_in_fields_and_leaves_other_braces():
    seen = []

    class Listening(OfflineModel):
        def invoke(self, messages, *more, **options):
            seen.extend(message.text for message in messages)
            return super().invoke(messages, *more, **options)

    prompt = 'Reply as {"a": 1}, {{x}}: {x} and {my "odd" field}\\'
    node = {"kind": "model", "name": "ask", "prompt": prompt, "into": "talk"}
    fields = [field("x"), field('my "odd" field'), field("talk", "messages")]
    built = build_graph(read_draft(draft(fields, [node])), lambda cheap: Listening())
    result = built.invoke({"x": "{x.__class__}", 'my "odd" field': "二"})
    assert seen == ['Reply as {"a": 1}, {x}: {x.__class__} and 二\\']
    assert isinstance(result["talk"][0], BaseMessage)


def test_asking_for_yes_or_no_and_for_a_choice_in_capitals(stepped):
    nodes = [
        {"kind": "ask", "name": "sure", "question": "Sure?", "into": "ok"},
        {
            "kind": "ask",
            "name": "size",
            "question": "Size?",
            "choices": ["S", "XL"],
            "into": "size",
        },
    ]
    built = graph(draft([field("ok", "boolean"), field("size")], nodes))
    assert stepped(built, {}, "No", "xl")[1] == {"ok": False, "size": "XL"}


def test_retry_and_cache_policies():
    calls = []

    class Flaky(OfflineModel):
        def invoke(self, *given, **options):
            calls.append(1)
            if len(calls) < 3:
                raise ConnectionError
            return super().invoke(*given, **options)

    node = {"kind": "model", "name": "m", "prompt": "Hi", "into": "reply", "retry": {}, "cache": {}}
    built = build_graph(read_draft(draft([field("reply")], [node])), lambda cheap: Flaky())
    assert built.invoke({}) == built.invoke({}) != {}
    assert len(calls) == 3


def test_a_python_node_keeps_its_strings_and_may_be_sent_tasks():
    code = 'import math\ntext = """a\n  b"""\nreturn {"log": [text * math.floor(state["item"])]}'
    nodes = [{"kind": "python", "name": "own", "code": code}]
    document = draft([LOG], nodes, [edge(START, "own", each="[1.5, 2]"), edge("own", END)])
    trust.accept(trust.risks(read_draft(document)))
    assert graph(document).invoke({"log": []})["log"] == ["a\n  b", "a\n  ba\n  b"]


def test_three_hundred_nodes_run():
    nodes = [sets(f"n{number}", {"n": "n + 1"}) for number in range(300)]
    assert graph(draft([field("n", "integer")], nodes)).invoke({"n": 0}) == {"n": 300}


@STYLES
@pytest.mark.parametrize("name", ["# note", "x = 1; y", "{n}!r"])
def test_a_fields_name_is_text_even_in_the_source_of_an_unfinished_draft(style, name):
    text, _ = source(read_draft(draft([field(name)], [sets("a", {name: "'x'"})], state=style)))
    constants = [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
    assert constants.count(name) == text.count(name) > 0
