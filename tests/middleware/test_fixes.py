"""On seeded random stacks, a fix says all that it changes, and leaves no stack worse."""

import random
from collections import Counter

import pytest
from langchain.agents.middleware import PIIMiddleware, before_model
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphstep.common.phrases import short_name
from graphstep.features.middleware.checks import agent_checks, fixes_for_findings
from graphstep.features.middleware.editing import edited
from graphstep.features.middleware.fixes import with_edits
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import Fault, OfflineModel
from tests.middleware.stacks import (
    agent,
    approval,
    build,
    catch,
    fallback,
    jumper,
    model_retry,
    retry,
    summary,
)

ADDRESS = "ada@example.com"


def only_timeouts(error, request):
    return "Too slow." if isinstance(error, TimeoutError) else None


def all_but_key_errors(error, request):
    if isinstance(error, KeyError):
        raise error
    return f"Failed: {error}"


@before_model(can_jump_to=["tools"])
def never_jumps(state, runtime):
    return None


def random_layers(seed):
    dice = random.Random(seed)
    pick = dice.choice
    tools = [None, None, ["refund"], ["get_weather"]]
    handlers = [lambda error, request: "It failed.", only_timeouts, all_but_key_errors]
    narrow = [{}, {}, {"retry_on": (TimeoutError,)}]
    common = [
        retry(
            max_retries=1,
            tools=pick(tools),
            on_failure=pick(["continue"] * 3 + ["error"]),
            **pick(narrow),
        ),
        catch(pick(handlers), tools=pick(tools)),
        approval(
            pick(["refund", "refund", "refnud"]), interrupt_mode=pick(["batched", "per_call"])
        ),
        pick([jumper("tools"), never_jumps]),
    ]
    rare = [
        [fallback(**pick([{}, {"fallback_on": (TimeoutError,)}])), model_retry(**pick(narrow))],
        [
            summary(("messages", 50)),
            PIIMiddleware("email", apply_to_input=pick([True, False]), apply_to_output=True),
        ],
    ]
    layers = dice.sample(common, dice.randint(3, 4)) + pick([[], *rare])
    dice.shuffle(layers)
    return layers


class Scripted(OfflineModel):
    """Calls one tool, with an address in its words, and then ends."""

    calls: str

    def _reply(self, messages, settings):
        if self.fault:
            self.fault.strike("The model", "")
        if messages[-1].type == "tool":
            return AIMessage("Done.")
        return AIMessage(
            f"Asking for {ADDRESS}.", tool_calls=[{"name": self.calls, "args": {}, "id": "1"}]
        )


def harms(layers, name, error, outage):
    """What goes wrong in a plain run where one tool always raises, or the model is down."""
    seen = Counter()

    def run():
        seen["tries"] += 1
        raise error("It broke.")

    tools = [tool(each, description="A tool.")(run) for each in ("refund", "get_weather")]
    model = Scripted(calls=name, fault=outage and Fault(outage))
    graph = build(*layers, tools=tools, model=model, checkpointer=InMemorySaver())
    config, given = {"configurable": {"thread_id": "1"}}, saying("Hello")
    try:
        while asked := (state := graph.invoke(given, config)).get("__interrupt__"):
            seen["questions"] += 1
            yes = {"type": "approve"}
            given = Command(
                resume={"decisions": [yes]} if "action_requests" in asked[0].value else yes
            )
    except (error, TimeoutError, ConnectionError):
        state = None
    found = {
        "crashes": state is None,
        "asks again": seen["questions"] > 1,
        "runs unapproved": seen["tries"] and not seen["questions"],
        "keeps the address": ADDRESS in str(graph.get_state(config).values),
    }
    return {harm for harm, happens in found.items() if happens}


def findings(subject):
    return {(c.code, *c.involves) for c in agent_checks(subject) if c.severity == "finding"}


def test_a_fix_ends_its_check_brings_no_finding_and_names_each_change():
    met = set()
    for seed in range(120):
        subject = agent(*(layers := random_layers(seed)))
        old = {layer.name: vars(layer) for layer in layers}
        for check in filter(lambda check: check.fix, agent_checks(subject)):
            met.add(check.code)
            fixed, title = with_edits(subject, check.fix.edits), check.fix.title
            left = {(each.code, *each.involves) for each in agent_checks(fixed)}
            assert (check.code, *check.involves) not in left, (seed, title)
            assert findings(fixed) <= findings(subject), (seed, title)
            for layer in fixed.layers:
                if layer.name not in old:
                    assert layer.name in title
                    continue
                changed = {k for k, v in vars(layer).items() if old[layer.name][k] != v}
                for setting in changed - {"transformers"}:
                    assert {"interrupt_on": "ask about"}.get(setting, f"`{setting}=") in title
            unnamed = [name for name in old if f"`{short_name(name)}`" not in title]
            assert [name for name in fixed.names if name in unnamed] == unnamed, (seed, title)
        assert not findings(with_edits(subject, fixes_for_findings(subject))), seed
    assert len(met) == 9


TROUBLES = [
    ("refund", TimeoutError, None),
    ("refund", KeyError, None),
    ("get_weather", TimeoutError, None),
    ("get_weather", KeyError, None),
]


@pytest.mark.parametrize("seed", [*range(10), 14, 19, 35, 51])
def test_no_run_goes_worse_after_a_fix(seed):
    layers = random_layers(seed)
    checks = [check for check in agent_checks(agent(*layers)) if check.code != "no-call-limit"]
    fixes = {check.fix.title: check.fix.edits for check in checks}
    has_fallback = any("Fallback" in layer.name for layer in layers)
    for trouble in TROUBLES + [("refund", KeyError, "outage")] * has_fallback:
        before = harms(layers, *trouble)
        for title, edits in fixes.items():
            assert harms(edited(layers, edits), *trouble) <= before, (title, trouble)
