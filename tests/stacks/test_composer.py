"""The page's subjects on a real worker: each check's fix, and the marks of a change."""

import pytest

from components.lab import editing
from components.lab.actions import perform
from components.lab.adjuster import Adjuster
from components.lab.composer import Composer, catalogue, stacks
from components.lab.marks import marks
from components.lab.state import Lab
from components.workbench.events import Event
from graphstep.common.findings import Add, MoveAfter
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.middleware.scenarios import saying
from graphstep.project.project import gallery
from graphstep.worker.api import Command
from graphstep.worker.workspaces import close_workspaces, workspace
from tests.projects.support import settle, until
from tests.stacks.stacks import layer, stack


@pytest.fixture(scope="module", autouse=True)
def _own_database():
    """One database, and so one worker, for all the tests here."""
    yield
    close_workspaces()


def composer(document):
    return Composer(stacks().take_in(document, "The stack"))


def codes(of):
    return {check.code: check for check in of.reading.checks()}


@pytest.mark.parametrize(
    ("code", "document"),
    [
        ("retry-shadowed", PRESETS["dead_retry"]),
        ("fallback-shadowed", PRESETS["dead_fallback"]),
        ("pii-after-summary", PRESETS["leaky_summary"]),
        ("approval-skippable", PRESETS["skipped_approval"]),
        ("no-call-limit", PRESETS["plain"]),
        ("pii-tool-results", PRESETS["pii"]),
        ("approval-unknown-tool", stack(layer("human_in_the_loop", tools=["refnud"]))),
        ("approval-unknown-tool", stack(layer("human_in_the_loop"), tools=["calculator"])),
        ("limit-reset-by-approval", stack(layer("tool_call_limit"), layer("human_in_the_loop"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fix_edits_the_stack_and_can_be_undone(code, document):
    edited = composer(document)
    edited.apply(codes(edited)[code].fix.edits)
    assert not edited.problems
    assert code not in codes(edited)
    edited.undo()
    assert code in codes(edited)


def test_a_run_that_finished_with_a_broken_tool_still_does_after_the_fix():
    layers = [layer("tool_retry"), layer("tool_error", tools=["refund"])]
    edited = composer(PRESETS["dead_retry"] | {"layers": layers, "faults": {"tools": "outage"}})
    edited.apply(codes(edited)["retry-shadowed"].fix.edits)
    graphs = workspace(gallery())
    run_id = graphs.start(edited.reading.id, saying("What is the weather in Oslo?")).card.id
    graphs.command(run_id, Command("continue"))
    assert settle(graphs, run_id).card.status == "finished"
    assert "failed after 3 attempts" in graphs.conversation(run_id).messages[2].text


def test_a_layer_is_moved_after_another():
    edited = composer(PRESETS["dead_retry"])
    edited.apply([MoveAfter("ToolRetryMiddleware", "ToolErrorMiddleware")])
    assert "retry-shadowed" not in codes(edited)


def test_each_further_layer_of_a_kind_begins_valid():
    edited, pii = composer(PRESETS["pii"]), catalogue().kinds["pii"]
    for _ in pii.fresh[1:]:
        edited.add(pii)
    assert len(edited.reading.agent.layers) == len(pii.fresh)
    key = edited.add(pii)
    assert "twice" in edited.problems[f"layers.{key}.pii_type"]
    assert len(edited.reading.agent.layers) == len(pii.fresh)


def test_foreseeing_a_switch_changes_nothing():
    lab = Lab(composer(PRESETS["pii"]), notice="Saved.")
    (key,), before = lab.composer.keyed.layers, lab.subject.reading
    foreseen = editing.graph_after(lab, Event("switch", [key, False]))
    assert editing.graph_after(lab, Event("switch", [key, True])) is None
    assert (lab.subject.reading, lab.can_undo, lab.notice) == (before, False, "Saved.")
    assert lab.composer.keyed.layers[key]["on"]
    perform(lab, Event("switch", [key, False]))
    assert foreseen.topology == lab.graph.topology != before.graph.topology


def test_only_what_changed_is_marked():
    edited = composer(PRESETS["guarded"])
    before = edited.reading.agent
    pii, summary, _ = edited.keyed.layers
    edited.arrange([summary, pii])
    edited.add(catalogue().kinds["tool_retry"])
    assert {mark.on: mark.badge for mark in marks(edited.reading.agent, before)} == {
        "SummarizationMiddleware.before_model": "moved",
        "PIIMiddleware[email].before_model": "moved",
        "model": "1 wrap",
        "tools": "3 wraps, new",
    }


def test_an_agent_that_a_node_calls_can_be_changed_again_and_again():
    writer = Adjuster(gallery(), "coupon_with_writer")
    assert not writer.is_alone
    writer.apply([Add("ModelCallLimitMiddleware", {"run_limit": 3})])
    writer.apply([Add("ToolCallLimitMiddleware", {"run_limit": 3})])
    writer.arrange(["ModelCallLimitMiddleware", "ToolCallLimitMiddleware"])
    assert writer.is_alone
    assert writer.reading.estimate().orders == 2
    pasted = writer.listing().pastes[-1].code
    assert pasted.index("ModelCallLimit") < pasted.index("ToolCallLimit")
    for _ in range(3):
        writer.undo()
    assert (writer.reading.id, writer.reading.agent.layers) == ("coupon_with_writer", ())


def test_a_stack_is_called_by_its_layers_until_the_user_names_it():
    lab = Lab(composer(PRESETS["plain"]))
    titles = []
    for kind, is_on in [("pii", True), ("timer", True), ("pii", False), ("timer", False)]:
        perform(lab, Event("switch_kind", [kind, is_on]))
        titles.append(lab.subject.title)
    assert titles == ["PII", "PII › Timer", "Timer", "No middleware"]
    perform(lab, Event("set", ["title", "Support"]))
    perform(lab, Event("switch_kind", ["pii", True]))
    assert lab.subject.title == "Support"
    fixed = composer(PRESETS["production"])
    fixed.apply(codes(fixed)["retry-shadowed"].fix.edits)
    assert fixed.title == "A stack of 7 layers"


def test_a_run_stays_through_changes_that_it_cannot_tell():
    lab = Lab(composer(PRESETS["pii"]))
    started = workspace(gallery()).start(lab.subject.reading.id, saying("Hello")).card
    lab.show_run(started.id)
    for event in [Event("save", "Renamed"), Event("add_example", "Hi"), Event("undo")]:
        perform(lab, event)
        assert (lab.run_id, lab.graph.card.id, lab.baseline) == (started.id, started.graph, None)
    reloaded = Lab(composer(PRESETS["plain"]))
    reloaded.follow(lab.address)
    assert (reloaded.subject.title, reloaded.graph.card.id) == ("Renamed", started.graph)
    perform(lab, Event("set", ["system_prompt", "Be brief."]))
    assert (lab.run_id, lab.baseline.run_id) == ("", started.id)


def test_a_stack_with_a_refused_field_is_neither_saved_nor_renamed():
    lab = Lab(composer(PRESETS["pii"]))
    perform(lab, Event("set", [f"layers.{next(iter(lab.composer.keyed.layers))}.detector", "("]))
    perform(lab, Event("save", "Broken"))
    assert "Mend the marked field" in str(lab.error)
    assert lab.composer.keyed.stack["title"] != "Broken"
    assert "Broken" not in stacks().saved()


def test_the_fault_of_orders_takes_the_place_of_the_stacks_own():
    layers = [*PRESETS["dead_retry"]["layers"], layer("todo_list")]
    lab = Lab(composer(PRESETS["dead_retry"] | {"layers": layers}))
    perform(lab, Event("explore", "", {"fault": "tools"}))
    until(lambda: perform(lab, Event("refresh")) or not lab.explorer.busy)
    (pair,) = (pair for pair in lab.explorer.result.pairs if pair.matters)
    assert "ToolError before ToolRetry: 3 tries of get_weather, success" in pair.text
