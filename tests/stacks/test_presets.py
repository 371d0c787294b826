"""What each preset says of itself is what the library does."""

import pytest

from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.stack import read_stack
from graphstep.features.middleware.stacks.loading import build_agent
from graphstep.structure.topology import topology
from tests.stacks.stacks import run

ADDRESS = "customer@example.com"


def swapped(name):
    return PRESETS[name] | {"layers": PRESETS[name]["layers"][::-1]}


def shape(document):
    return topology(build_agent(read_stack(document)))


@pytest.mark.parametrize(
    ("name", "nodes", "edges"), [("plain", 4, 4), ("pii", 6, 8), ("guarded", 8, 10)]
)
def test_the_counts_of_nodes_and_edges(name, nodes, edges):
    drawn = shape(PRESETS[name])
    assert (len(drawn.nodes), len(drawn.edges)) == (nodes, edges)
    assert f"{nodes} nodes and {edges} edges" in PRESETS[name]["summary"]


def test_tool_error_inside_retry_leaves_it_one_try():
    dead, alive = run(PRESETS["dead_retry"]), run(swapped("dead_retry"))
    assert (len(dead.tools), len(alive.tools)) == (1, 3)
    assert "did not work" in dead.answer
    assert "19°C" in alive.answer


def test_retry_inside_fallback_swallows_the_failure():
    preset = PRESETS["dead_fallback"]
    seen = run(preset)
    assert seen.models == ["offline"] * 3
    assert "failed after 3 attempts" in seen.answer
    raising = preset | {
        "layers": [preset["layers"][0], {"kind": "model_retry", "on_failure": "error"}]
    }
    assert run(raising).models[:4] == ["offline"] * 3 + ["offline fallback"]
    assert run(swapped("dead_fallback")).models[:2] == ["offline", "offline fallback"]


def test_a_summary_before_pii_sees_the_address():
    assert ADDRESS in run(PRESETS["leaky_summary"]).read_by("offline helper")
    redacted = run(swapped("leaky_summary")).read_by("offline helper")
    assert "[REDACTED_EMAIL]" in redacted
    assert ADDRESS not in redacted


def test_the_approver_sees_the_address_in_both_orders():
    after_model = []
    for document in (PRESETS["pii_and_approval"], swapped("pii_and_approval")):
        (request,) = run(document).state["__interrupt__"][0].value["action_requests"]
        assert request["args"]["to"] == "ada@example.com"
        after_model += [edge.target for edge in shape(document).edges if edge.source == "model"]
    assert after_model == [
        "PIIMiddleware[email].after_model",
        "HumanInTheLoopMiddleware.after_model",
    ]


def test_the_trimmer_throws_the_summary_away():
    seen = run(PRESETS["lost_summary"])
    assert seen.models[0] == "offline helper"
    assert "Leo" in seen.read_by("offline helper")
    assert "Leo" not in seen.read_by("offline")
    without = PRESETS["lost_summary"] | {"layers": PRESETS["lost_summary"]["layers"][:1]}
    assert "Leo" in run(without).read_by("offline")


def test_the_jump_takes_the_refund_past_the_approval():
    assert sorted(run(PRESETS["skipped_approval"]).tools) == ["look_up_order", "refund"]
    assert run(PRESETS["skipped_approval"], "Refund 99 on order B123.").tools == []
    asked = run(swapped("skipped_approval"))
    assert asked.tools == []
    assert "__interrupt__" in asked.state


def test_the_examples_of_the_six_hooks():
    ran = [
        run(PRESETS["six_hooks"], each["input"]["messages"][0], each["context"]).tools
        for each in PRESETS["six_hooks"]["examples"]
    ]
    assert ["refund" in tools for tools in ran] == [False, True, False, False]
    assert (ran[0], ran[3]) == (["get_weather"], [])


def test_the_production_stack_has_both_faults():
    seen = run(PRESETS["production"])
    assert seen.tools == ["get_weather"]
    assert "did not work" in seen.answer
    assert ADDRESS in seen.read_by("offline helper")
