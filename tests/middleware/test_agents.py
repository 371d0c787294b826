"""Reading an agent back from its graph, and building it again."""

import pytest
from langchain.agents.middleware import ModelCallLimitMiddleware, PIIMiddleware, TodoListMiddleware
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from graphstep.common.findings import Add, Configure, Move, Reorder, Retarget, Scenario, Trouble
from graphstep.compat import agents as internals
from graphstep.errors import InputError, NotFoundError
from graphstep.features.middleware.agents import agent_in, agents_in
from graphstep.features.middleware.editing import changed, refitted
from graphstep.features.middleware.observing import observe
from graphstep.features.middleware.variants import Variant, variant_id, variant_of
from graphstep.models.tools import calculator
from graphstep.structure.topology import topology
from tests.middleware.stacks import (
    FLAKY,
    WEATHER,
    agent,
    blank,
    build,
    catch,
    fallback,
    retry,
    summary,
)

LIMIT = "ModelCallLimitMiddleware"


def test_the_hook_table_is_read_from_the_classes():
    layers = [ModelCallLimitMiddleware(run_limit=3), fallback(), PIIMiddleware("email"), retry()]
    view = agent(*layers, blank("Toolbox", tools=[calculator])).view()
    limit, spare, pii, again, toolbox = (layer.name for layer in view.layers)
    assert view.taking_part("before_model") == (limit, pii)
    assert view.taking_part("after_model") == (pii, limit)
    wraps = [pii] if "wrap_tool_call" in vars(PIIMiddleware) else []  # in newer versions
    assert view.taking_part("wrap_model_call") == (spare, *wraps)
    assert view.taking_part("wrap_tool_call") == (*wraps, again)
    assert view.layers[0].jumps == {"before_model": ("end",)}
    assert (toolbox, view.layers[-1].tools) == ("Toolbox", ("calculator",))


class Report(BaseModel):
    city: str


@pytest.mark.parametrize("seen_being_made", [True, False])
def test_an_agent_built_again_behaves_as_it_did(seen_being_made):
    layers = [summary(), fallback(), PIIMiddleware("email"), retry(), TodoListMiddleware()]
    graph = build(*layers, system_prompt="Be brief.", response_format=Report, name="bot")
    graph = graph.with_config(recursion_limit=40)
    before = agent_in(graph).view()
    if not seen_being_made:
        del internals._recipes[graph.builder]
    found = agent_in(graph)
    again = found.rebuilt(found.layers)
    for hook in ("before_model", "after_model", "wrap_model_call", "wrap_tool_call"):
        assert found.view().taking_part(hook) == before.taking_part(hook)
    assert observe(again, Scenario(WEATHER)) == observe(graph, Scenario(WEATHER))
    assert (again.name, again.config["recursion_limit"]) == ("bot", 40)


def nested():
    inner, called = build(summary(), PIIMiddleware("email")), build(retry())

    def call(state):
        return called.invoke(state)

    outer = StateGraph(MessagesState).add_sequence([("support", inner), ("writer", call)])
    return outer.add_edge(START, "support").compile()


def test_an_agent_that_is_a_node_is_changed_inside_its_graph():
    graph = nested()
    assert [(a.place, a.alone) for a in agents_in(graph)] == [("support", False), ("writer", True)]
    moved = changed(agent_in(graph), [Move("PIIMiddleware[email]", "SummarizationMiddleware")])
    entry = ("support/__start__", "support/PIIMiddleware[email].before_model")
    assert entry in {(edge.source, edge.target) for edge in topology(moved).edges}
    assert entry not in {(edge.source, edge.target) for edge in topology(graph).edges}
    assert "19°C" in moved.invoke(WEATHER)["messages"][-1].text
    assert "writer" not in changed(agent_in(graph, "writer")).nodes
    with pytest.raises(NotFoundError, match="'support', 'writer'"):
        agent_in(graph, "nobody")


def test_a_graph_with_no_agent_says_so():
    graph = StateGraph(MessagesState).add_node("model", lambda state: {}).add_edge(START, "model")
    assert agents_in(graph.compile()) == []
    with pytest.raises(InputError, match="no agent"):
        agent_in(graph.compile())


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Move("Nobody", "ToolRetryMiddleware"), "no layer `Nobody`"),
        (Reorder(("ToolRetryMiddleware",) * 2), "each of the agent's layers once"),
        (Configure("ToolRetryMiddleware", "__class__", "x"), "cannot be set"),
        (Configure("ToolRetryMiddleware", "on_failure", "explode"), "cannot be set"),
        (Retarget("ToolRetryMiddleware", "refund", None), "does not ask about"),
        (Add("ShellToolMiddleware"), "Only a call limit"),
        (Add("ModelCallLimitMiddleware"), "At least one limit"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(edit, cause):
    with pytest.raises(InputError, match=cause):
        changed(agent(retry(), catch()), [edit])


def test_an_edit_leaves_the_users_layer_as_it_was():
    layer = retry()
    changed(agent(layer), [Configure(layer.name, "on_failure", "error")])
    assert layer.on_failure == retry().on_failure


def test_a_retry_that_is_set_to_raise_does():
    found = agent(retry(max_retries=0), tools=[FLAKY])
    with pytest.raises(TimeoutError):
        changed(found, [Configure(found.names[0], "on_failure", "error")]).invoke(WEATHER)


def test_any_tool_can_be_made_to_fail():
    @tool
    async def get_weather(city: str) -> str:
        """Get the weather in a city."""
        return "Fine."

    graph = changed(
        agent(retry(), tools=[get_weather]), faults=[Trouble("outage", "get_weather", 2)]
    )
    seen = observe(graph, Scenario(WEATHER), is_async=True)
    assert ([count for _, count in seen.tools], seen.tool_errors) == ([3], 0)


def test_a_variants_id_holds_its_whole_change():
    edits = (Reorder(("b~", "a")), Configure("a", "on_failure", "error"), Add("K", {"n": 1}))
    first = variant_id("stack:x~y", edits[:1], agent="inner")
    second = variant_id(first, edits[1:], [Trouble("timeout", "天气", 2)])
    assert variant_of(second) == Variant(
        "stack:x~y", "inner", edits, (Trouble("timeout", "天气", 2),)
    )
    assert variant_id("plain") == "plain"
    with pytest.raises(InputError, match="damaged"):
        variant_of(second[:-9])
    with pytest.raises(InputError, match="One agent"):
        variant_id(second, edits[:1], agent="other")


@pytest.mark.parametrize("is_property", [False, True])
def test_a_tool_that_a_layer_brings_can_be_made_to_fail(is_property):
    box = blank("Toolbox", tools=property(lambda _: [FLAKY]) if is_property else [FLAKY])
    graph = changed(agent(retry(), box, tools=()), faults=[Trouble("outage", "get_weather", 1)])
    seen = observe(graph, Scenario(WEATHER), is_async=False)
    # The tool's own two time-outs give way to the one outage.
    assert ([count for _, count in seen.tools], seen.tool_errors) == ([2], 0)
    assert box.tools == [FLAKY]


def test_edits_are_fitted_to_layers_that_have_changed():
    a, b, c, new = map(blank, "ABCN")
    edits = [Reorder(("C", "B", "A")), Move("B", "C")]
    assert refitted([a, b, c], edits) == tuple(edits)
    assert refitted([a, new, b, c], edits) == (Reorder(("C", "N", "B", "A")), edits[1])
    assert refitted([a, c], edits) == (Reorder(("C", "A")),)
    assert refitted([b, c, a], edits) == ()
    made = [Configure(retry().name, "on_failure", "error"), Add(LIMIT, {"run_limit": 3})]
    assert refitted([retry()], made) == tuple(made)
    assert refitted([ModelCallLimitMiddleware(run_limit=3), retry(on_failure="error")], made) == ()
