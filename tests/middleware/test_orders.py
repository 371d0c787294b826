"""The order explorer, and above all that its shortcut finds what brute force finds."""

import random
import uuid
from collections import Counter
from itertools import permutations
from math import factorial

import pytest
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    PIIMiddleware,
    TodoListMiddleware,
    ToolCallLimitMiddleware,
    wrap_tool_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver

from graphstep.common.findings import Scenario, Trouble
from graphstep.errors import InputError
from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.explorer import Explorer, Plan
from graphstep.features.middleware.observing import observe
from graphstep.features.middleware.orders import Orders
from graphstep.features.middleware.scenarios import saying
from graphstep.models.tools import calculator, look_up_order, send_email
from tests.middleware.stacks import (
    APPROVE,
    FLAKY,
    REFUND,
    WEATHER,
    agent,
    approval,
    blank,
    catch,
    fallback,
    jumper,
    model_retry,
    retry,
    summary,
)
from tests.middleware.test_checks import need_pii_to_read_history
from tests.versions.features import need_all

CHAT = saying("I am customer@example.com.", "Hi!", "Thanks.", "Yes.", "Weather in Shanghai?")


def explore(subject, scenario, swaps=False):
    return Explorer(Plan(subject, users_own=False), scenario, swaps).run()


def mattering(result):
    return [pair.text for pair in result.pairs if pair.matters]


@pytest.mark.parametrize("seed", range(60))
def test_classes_agree_with_counting_every_order(seed):
    dice = random.Random(seed)
    size = dice.randint(0, 6)
    groups = [
        dice.sample(range(size), dice.randint(0, min(size, 4))) for _ in range(dice.randint(0, 4))
    ]

    def rows(order):
        return tuple(tuple(n for n in order if n in group) for group in groups)

    classes = Orders(size, groups).classes(2000)
    assert next(iter(classes)) == tuple(range(size))
    every = Counter(map(rows, permutations(range(size))))
    assert len(classes) == len(every)
    assert {rows(order): count for order, count in classes.items()} == every


def test_five_layers_give_what_brute_force_gives():
    need_pii_to_read_history()
    layers = [summary(), TodoListMiddleware(), PIIMiddleware("email"), retry(), catch()]
    subject, scenario = agent(*layers, tools=[FLAKY]), Scenario(CHAT)
    brute = {
        tuple(layer.name for layer in order): observe(subject.rebuilt(order), scenario)
        for order in permutations(layers)
    }
    result = explore(subject, scenario)
    assert (result.orders, result.runs) == (120, 24)
    assert {brute[o.example]: o.count for o in result.outcomes} == Counter(brute.values())
    assert len(result.outcomes) == len({outcome.summary for outcome in result.outcomes}) == 4
    assert result.outcomes[0].example == subject.names
    assert mattering(result) == [
        "PII[email] before Summarization: the model of Summarization saw “[REDACTED_EMAIL]”;"
        " after: the model of Summarization saw “customer@example.com”.",
        "ToolError before ToolRetry: 3 tries of get_weather, success;"
        " after: 1 try of get_weather, 1 tool failure.",
    ]
    for pair in result.pairs:
        assert pair.matters == (len({brute[order] for order in pair.orders}) == 2)


def test_the_production_stack_takes_216_runs():
    need_all()
    from graphs import production_stack

    estimate = Plan(agent_in(production_stack.graph), users_own=False).estimate()
    assert (estimate.orders, estimate.runs, estimate.real) == (5040, 216, False)


def test_layers_that_only_add_tools_are_ordered_too():
    boxes = [blank("Sums", tools=[calculator]), blank("Orders", tools=[look_up_order])]
    result = explore(agent(*boxes, blank("Idle")), Scenario(WEATHER))
    assert (result.runs, [outcome.count for outcome in result.outcomes]) == (2, [3, 3])
    assert "was offered" in mattering(result)[0]


def test_a_model_fault_shows_the_order_of_retry_and_fallback():
    result = explore(agent(fallback(), model_retry()), Scenario(saying("Hi"), (Trouble("outage"),)))
    assert "2 model calls (1 to offline (rule-based), 1 to spare)" in mattering(result)[0]


def test_what_the_approver_saw_counts():
    result = explore(agent(approval(), jumper("tools")), Scenario(REFUND, answers=(APPROVE,)))
    assert mattering(result) == [
        "Jumper before HumanInTheLoop: asked 1 time; after: nobody was asked."
    ]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(("decision", "tool_runs"), [("approve", 2), ("reject", 0)])
def test_one_decision_answers_every_approval(mode, decision, tool_runs):
    graph = agent(approval("get_weather", interrupt_mode=mode)).graph
    seen = observe(graph, Scenario(saying("Weather in Paris and Tokyo?"), decision=decision))
    assert (seen.status, len(seen.tools)) == ("finished", tool_runs)
    assert len(seen.questions) == (1 if mode == "batched" else 2)


def test_an_answer_that_does_not_fit_is_explained():
    with pytest.raises(InputError, match="approve"):
        explore(agent(approval()), Scenario(REFUND, answers=({"decisions": [{"type": "accept"}]},)))


def test_tool_arguments_reach_the_approver_raw_in_both_orders():
    pii = PIIMiddleware("email", apply_to_input=False, apply_to_output=True)
    subject = agent(pii, approval("send_email"), tools=[send_email])
    scenario = Scenario(saying("Send an email to customer@example.com."))
    assert "customer@example.com" in observe(subject.graph, scenario).questions[0]
    assert len(explore(subject, scenario).outcomes) == 1


class Paid(BaseChatModel):
    """Like a real model, it gives new ids and other words each time."""

    calls: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "paid"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.calls.append(messages)
        call = {"name": "get_weather", "args": {"city": "Paris"}, "id": f"call_{uuid.uuid4().hex}"}
        reply = AIMessage(f"Reply {len(self.calls)}", tool_calls=[call] * (len(messages) == 1))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def test_a_real_model_is_asked_once_for_each_request():
    model, saver = Paid(), InMemorySaver()
    limits = [ModelCallLimitMiddleware(run_limit=9), ToolCallLimitMiddleware(run_limit=9)]
    subject = agent(*limits, retry(), catch(), tools=[FLAKY], model=model, checkpointer=saver)
    assert Plan(subject, users_own=False).estimate().real
    result = explore(subject, Scenario(WEATHER, answers=(APPROVE,)))
    assert (result.runs, len(result.outcomes), len(model.calls), result.reused) == (4, 2, 3, 5)
    assert not saver.storage


def test_a_recorded_reply_hides_no_fault():
    layers = [model_retry(max_retries=1), blank("Other", "wrap_model_call")]
    faults = (Trouble("timeout", times=1),)
    result = explore(agent(*layers, model=Paid()), Scenario(WEATHER, faults))
    assert all("4 model calls" in outcome.summary for outcome in result.outcomes)


def test_an_async_agent_is_explored():
    @wrap_tool_call
    async def relay(request, handler):
        return await handler(request)

    result = explore(agent(retry(), catch(), relay, tools=[FLAKY]), Scenario(WEATHER))
    assert [outcome.count for outcome in result.outcomes] == [3, 3]


def test_past_the_limit_only_swaps_are_offered():
    others = [blank(f"Layer{n}", "wrap_tool_call") for n in range(5)]
    subject = agent(retry(), *others, catch(), tools=[FLAKY])
    with pytest.raises(InputError, match="more than 2,000 runs"):
        explore(subject, Scenario(WEATHER))
    result = explore(subject, Scenario(WEATHER), swaps=True)
    assert result.runs == sum(outcome.count for outcome in result.outcomes) <= 43
    assert result.note.startswith("Only pairwise swaps were tried")
    assert [text.partition(":")[0] for text in mattering(result)] == ["ToolError before ToolRetry"]


def test_no_number_of_layers_hangs_the_plan():
    idle = [blank(f"Idle{n}") for n in range(60)]
    plan = Plan(agent(*idle, retry(), catch()), users_own=False)
    assert list(plan.classes.values()) == [factorial(62) // 2] * 2
    busy = [blank(f"Busy{n}", "wrap_tool_call") for n in range(101)]
    estimate = Plan(agent(*busy[:100]), users_own=False).estimate()
    assert estimate.runs is None
    assert estimate.swap_runs <= 2000
    with pytest.raises(InputError, match="at most 100"):
        Plan(agent(*busy), users_own=False)


def test_cancelling_keeps_what_was_found():
    need_pii_to_read_history()
    subject = agent(retry(), catch(), PIIMiddleware("email"), tools=[FLAKY])
    explorer = Explorer(Plan(subject, users_own=False), Scenario(WEATHER))
    result = explorer.run(lambda: explorer.view().done == 2 and explorer.cancel())
    assert (result.status, result.done, result.pairs) == ("cancelled", 2, ())
    assert sum(outcome.count for outcome in result.outcomes) == 2


def test_a_scenario_that_always_fails_says_why():
    result = explore(agent(retry(), catch()), Scenario({"messages": [{"role": "nobody"}]}))
    assert "Every run failed alike" in result.note
    assert result.pairs == ()
