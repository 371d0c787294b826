"""The gallery's ready experiments show what their cards say. The model is the offline one."""

from dataclasses import replace

from graphstep.features.experiments.presets import presets
from graphstep.features.experiments.views import Share


def ran(desk, name):
    preset = presets()[name]
    report = desk.ran(replace(preset.design, repeat=1), preset.table.read_text(encoding="utf-8"))
    assert report.offline
    assert all(each.statuses == {"finished": report.experiment.rows} for each in report.summaries)
    return report.summaries


def test_an_edge_holds_where_a_prompt_gives_way(gallery_desk):
    graph, agent = ran(gallery_desk, "graph_or_agent")
    assert (graph.agreement, agent.agreement) == (Share(3, 3), Share(2, 3))
    assert (graph.model_calls, graph.tokens) == (0, 0)
    assert agent.model_calls >= 2
    assert graph.paths == (("check_blacklist → reject", 3),)
    assert graph.edges["check_blacklist", "reject"] == graph.nodes["reject"] == 3


def test_the_rule_holds_some_requests_back(gallery_desk):
    assert [each.agreement.part for each in ran(gallery_desk, "rule")] == [2, 0]


def test_the_new_prompt_sorts_more_tickets_rightly(gallery_desk):
    before, after = ran(gallery_desk, "triage")
    assert before.agreement.part < after.agreement.part
    assert before.input_tokens < after.input_tokens


def test_planning_and_reflection_take_more_calls_than_react(gallery_desk):
    react, *others = ran(gallery_desk, "paradigms")
    assert all(each.model_calls > react.model_calls for each in others)
