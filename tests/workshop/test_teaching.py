"""Following the teacher, forking the shown run, and lesson counts, through a real worker."""

import random
import sqlite3
from contextlib import closing

import pytest

from graphstep.analysis.views import Edit
from graphstep.common.findings import Scenario
from graphstep.errors import InputError, NotFoundError
from graphstep.features.lessons.player import Tutor
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.audience import Audience
from graphstep.project.project import gallery
from graphstep.project.run_files.records import read_records
from graphstep.worker.api import Command, Workspace
from graphstep.worker.services import Call
from graphstep.worker.travel.api import Travel
from tests.projects.support import until
from tests.workshop.support import move, newcomer, ran, said, show, stack, worker


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("teaching")


@pytest.fixture(scope="module")
def teacher(folder):
    with worker(gallery(), folder) as teacher:
        yield teacher


@pytest.fixture
def ann(teacher):
    return newcomer(teacher)


def held(workspace, run):
    """All that a run's file would give away."""
    return repr(list(read_records(workspace.service(Travel).export_run(run).content)))


def example(workspace, graph):
    given = workspace.graph(graph).card.examples[0]
    return ran(workspace, graph, given.input, context=given.context, config=given.config)


def test_only_the_shown_run_can_be_read_and_none_changed(teacher, ann):
    private = ran(teacher, "weather_agent", said("private")).card.id
    run = show(teacher, teacher.start("weather_agent", said("Weather in Oslo?")))
    teaching = ann.service(Teaching)
    assert teaching.watch(Call.to(Workspace.state, run)) == teacher.state(run)

    for call in [
        Call.to(Workspace.command, run, Command("step")),
        Call.to(Workspace.stop, run),
        Call.to(Workspace.delete, run),
        Call.to(Workspace.runs),
        Call.to(Travel.input_of, run),
        Call.to(Travel.export_run, run),
        Call.to(Travel.fork, run, Edit(0)),
    ]:
        with pytest.raises(InputError, match="only be looked at"):
            teaching.watch(call)
    for call in [
        lambda: teaching.watch(Call.to(Workspace.state, private)),
        lambda: teaching.watch(Call.to(Workspace.graph, "one_node")),
        lambda: teaching.fork(private, 0),
        lambda: ann.run(run),
    ]:
        with pytest.raises(NotFoundError):
            call()
    for call in [lambda: teaching.show(private), teaching.headcounts, teaching.forget_headcounts]:
        with pytest.raises(InputError, match="only the teacher"):
            call()
    assert teacher.run(run).card.steps == 0

    teacher.service(Teaching).show(None)
    with pytest.raises(NotFoundError, match="not showing"):
        teaching.watch(Call.to(Workspace.state, run))
    teacher.delete(show(teacher, teacher.run(run)))
    assert teaching.shown() is None


def test_followers_share_each_answer_until_the_run_changes(teacher, ann):
    run = show(teacher, teacher.start("weather_agent", said("Weather in Oslo?")))
    audience = Audience(ann)
    assert audience.state(run) is audience.state(run)
    move(teacher, run, "step")
    until(lambda: audience.run(run).card.steps == 1)
    assert audience.state(run) == teacher.state(run)

    teacher.service(Teaching).show(None)
    with pytest.raises(NotFoundError):
        audience.timeline(run, 0)
    assert not audience.is_showing(run)


@pytest.mark.parametrize("graph", ["guarded_agent", "send", "hierarchy", "long_term_memory"])
def test_a_fork_of_a_shown_fork_has_its_past_and_goes_on_alike(teacher, ann, graph):
    chance, travel = random.Random(graph), teacher.service(Travel)
    view = example(teacher, graph)
    for _ in range(2):
        fork = travel.fork(view.card.id, Edit(chance.randrange(1, view.snapshots - 1)))
        view = move(teacher, fork.card.id, "continue")
    run, family = show(teacher, view), travel.family(view.card.id)

    for at in (0, chance.randrange(1, view.snapshots - 1), view.snapshots - 1):
        own = ann.service(Teaching).fork(run, at).card.id
        for index in range(at + 1):
            assert ann.state(own, index) == teacher.state(run, index)
        if call := ann.model_call(own):
            assert call.request == teacher.model_call(run, None, call.number).request
        if ann.run(own).card.status == "paused":
            end = move(ann, own, "continue").card
            assert (end.status, end.steps) == (view.card.status, view.card.steps)
    assert len(ann.runs()) == 3
    assert travel.family(run) == family


def test_a_fork_brings_nothing_that_the_shown_runs_relatives_did_later(teacher, ann):
    travel = teacher.service(Travel)
    source = ran(teacher, "long_term_memory", said("shared past"), context={"user_id": "new"})
    shown, sister = (travel.fork(source.card.id, Edit(source.snapshots - 1)) for _ in range(2))
    for view, text in [(source, "exam answers"), (sister, "exam marks")]:
        move(teacher, view.card.id, "follow_up", said(text))
        move(teacher, view.card.id, "continue")
    assert "exam answers" in held(teacher, shown.card.id)

    own = ann.service(Teaching).fork(show(teacher, shown), 1).card.id
    assert "shared past" in held(ann, own)
    assert "exam" not in held(ann, own)


def test_a_fork_has_the_memories_that_the_shown_run_saw_and_no_later_ones(teacher, ann):
    _, shown, _ = (
        ran(teacher, "long_term_memory", said(text), context={"user_id": "same"})
        for text in ("I like tea", "Hello", "exam answers")
    )
    own = ann.service(Teaching).fork(show(teacher, shown), 0).card.id
    move(ann, own, "step")
    assert "I like tea" in ann.value(own, "remembered").text
    assert "exam" not in held(ann, own)


def test_the_copy_that_a_fork_replays_goes_with_its_last_fork(teacher, ann, folder):
    def stored():
        with closing(sqlite3.connect(folder / "runs.sqlite")) as database:
            tables = ("graphstep_runs", "graphstep_events", "graphstep_parts")
            return [database.execute(f"SELECT count(*) FROM {t}").fetchone() for t in tables]

    run, before = show(teacher, example(teacher, "weather_agent")), stored()
    own = ann.service(Teaching).fork(run, 1).card.id
    sister = ann.service(Travel).fork(own, Edit(0)).card.id
    assert {card.id for card in ann.runs()} == {own, sister}
    ann.delete(own), ann.delete(sister)
    assert stored() == before


def test_a_stack_of_the_teachers_comes_with_the_fork(teacher, ann):
    graph = teacher.service(Stacks).compose(stack() | {"title": "Mine"}).graph.card.id
    run = show(teacher, teacher.start(graph, said("Hello")))
    with pytest.raises(NotFoundError):
        ann.graph(graph)
    own = ann.service(Teaching).fork(run, 0).card.id
    assert move(ann, own, "continue").card.status == "finished"


def test_a_visitor_explores_a_large_stack_by_swaps_and_finds_the_same_pairs(teacher, ann):
    layers, given = ann.service(Layers), ann.graph("production_stack").card.examples[0]
    assert teacher.service(Layers).estimate("production_stack").runs > 120
    assert layers.estimate("production_stack").runs is None
    begun = layers.explore("production_stack", Scenario(given.input), swaps=True)
    pairs = layers.exploration(begun.id, 60).pairs
    assert {(pair.first, pair.second) for pair in pairs if pair.matters} == {
        ("SummarizationMiddleware", "PIIMiddleware[email]"),
        ("ToolRetryMiddleware", "ToolErrorMiddleware"),
    }


def test_another_worker_has_the_same_counts_and_follows_the_same_run(teacher, ann, folder):
    first, second = ann.service(Teaching), newcomer(teacher).service(Teaching)
    for teaching, stop, right in [
        *[(first, 0, None), (first, 0, False), (first, 1, None)],
        *[(first, 0, None), (first, 0, True)],  # a second go
        *[(second, 0, True), (teacher.service(Teaching), 0, True)],
    ]:
        teaching.reach(0, stop, right)
    with pytest.raises(NotFoundError, match="lessons have changed"):
        first.reach(0, 99, None)
    run = show(teacher, teacher.start("weather_agent", said("Weather in Oslo?")))

    with worker(gallery(), folder) as other:
        (count,) = other.service(Teaching).headcounts()
        assert count.title == teacher.service(Tutor).lessons()[0].title
        assert [(s.reached, s.answered, s.right) for s in count.stops] == [(2, 2, 1), (1, 0, 0)]
        other.service(Teaching).forget_headcounts()
        assert teacher.service(Teaching).headcounts() == ()

        teaching = newcomer(other).service(Teaching)
        assert teaching.shown().card.steps == 0
        move(teacher, run, "step")
        assert teaching.shown().card.steps == teaching.fork(run, 1).card.steps == 1
