"""Real models in a room: what a visitor is charged, what they are told, and what a fork reuses."""

import pytest

from graphstep.analysis.views import Edit
from graphstep.errors import InputError
from graphstep.features.builder.api import Drafts
from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.views import Design, Query, Table, Variant
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.features.playground.api import Playground
from graphstep.features.playground.views import RequestEdit
from graphstep.features.workshop.api import Lending, Teaching
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery
from graphstep.worker.models.api import Models
from graphstep.worker.travel.api import Travel
from tests.projects.support import until
from tests.providers.endpoint import Endpoint, Reply
from tests.workshop.support import draft, move, newcomer, ran, said, show, stack, worker

CALLS = 4
LOOKS_UP = Reply(calls={"get_weather": {"city": "Oslo"}})


@pytest.fixture(scope="module")
def served():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def endpoint(served):
    served.requests.clear()
    served.replies.clear()
    return served


@pytest.fixture(scope="module")
def lent(served):
    return ModelChoice("small", served.url)


@pytest.fixture(scope="module")
def teachers(served):
    return ModelChoice("big", served.url, retries=0)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory, lent):
    folder = tmp_path_factory.mktemp("lending")
    with worker(gallery(), folder, lent, model_calls=CALLS, open_runs=1) as teacher:
        yield teacher


@pytest.fixture
def ann(teacher):
    return newcomer(teacher)


def spent(visitor):
    return CALLS - visitor.service(Lending).loan().calls_left


def texts(workspace, run):
    return [message.text for message in workspace.conversation(run).messages]


def origins(workspace, run):
    return [(call.model, call.origin) for call in workspace.service(Models).usage(run).calls]


@pytest.mark.parametrize(
    ("replies", "status", "charged"),
    [
        ([Reply(status=500), Reply(status=429), Reply()], "finished", 3),
        ([Reply(status=500)] * 3, "failed", 0),
        ([Reply(status=401)], "failed", 0),
        ([Reply(status=500), Reply(fault="drops")], "failed", 1),
    ],
)
def test_retries_count_and_a_failed_call_costs_only_what_the_provider_began(
    teacher, ann, lent, endpoint, replies, status, charged
):
    before = teacher.service(Teaching).calls_made()
    endpoint.will(*replies)
    view = ran(ann, "weather_agent", said("Hi"), model=lent)
    assert (view.card.status, len(endpoint.requests)) == (status, len(replies))
    assert spent(ann) == teacher.service(Teaching).calls_made() - before == charged


def test_the_playground_is_charged_alike_and_no_retry_passes_the_budget(ann, lent, endpoint):
    run = ran(ann, "weather_agent", said("Hi")).card.id

    def send(*replies):
        endpoint.will(*replies)
        return ann.service(Playground).send(run, 1, RequestEdit(), lent).error

    assert "401" in send(Reply(status=401))
    assert not send(Reply(status=500), Reply(status=500))
    assert (spent(ann), len(endpoint.requests)) == (3, 4)
    assert "more calls than you have left" in send(Reply(status=500))
    assert (spent(ann), len(endpoint.requests)) == (3, 5)


@pytest.mark.parametrize(
    "edit",
    [
        RequestEdit(model_name="gpt-4o"),
        RequestEdit(settings={"n": 50}),
        RequestEdit(tools={"web_search": {"name": "web_search", "type": "web_search_20250305"}}),
    ],
)
def test_the_playground_sends_nothing_dearer_than_the_lent_call(ann, lent, endpoint, edit):
    run = ran(ann, "weather_agent", said("Hi"), model=lent).card.id
    with pytest.raises(InputError, match="In a workshop"):
        ann.service(Playground).send(run, 1, edit)
    cheap = RequestEdit(settings={"temperature": 1}, tools={"new": {"description": "A tool"}})
    assert not ann.service(Playground).send(run, 1, cheap).error
    assert spent(ann) == len(endpoint.requests) == 2


def test_an_experiment_on_a_draft_halts_at_the_budget_each_time(ann, lent, endpoint):
    asking = {"kind": "model", "prompt": "Sort {text}", "into": "text"}
    graph = ann.service(Drafts).graph(draft(asking)).card.id
    experiments = ann.service(Experiments)

    def ended():
        until(lambda: experiments.report(made, Query()).experiment.state != "running")
        found = experiments.report(made, Query()).experiment
        return found.state, found.done

    rows = Table("rows", ["text"], [["x"]] * 6, list(range(6)))
    made = experiments.start(Design((Variant(graph),), at_once=1), rows, lent).id
    assert ended() == ("halted", CALLS)
    experiments.resume(made, lent)
    assert ended() == ("halted", CALLS)
    assert spent(ann) == len(endpoint.requests) == CALLS


@pytest.mark.parametrize("status", [401, 402, 403, 429])
def test_a_refusal_names_the_rooms_key_to_a_visitor(teacher, ann, lent, endpoint, status):
    def hint(who):
        endpoint.replies.clear()
        endpoint.will(*[Reply(status=status)] * 3)
        return ran(who, "weather_agent", said("Hi"), model=lent).failure.hint

    assert "room's" in hint(ann)
    assert "room" not in hint(teacher)


@pytest.mark.parametrize("borrows", [False, True])
def test_a_fork_has_the_teachers_replies_whichever_model_the_visitor_has(
    teacher, ann, teachers, lent, endpoint, borrows
):
    endpoint.will(LOOKS_UP, Reply(words=("The teacher's ", "reply.")))
    run = show(teacher, ran(teacher, "weather_agent", said("Oslo?"), model=teachers))
    ann.service(Lending).choose(borrows)
    travel, own = ann.service(Travel), ann.service(Teaching).fork(run, 0).card.id
    again = travel.fork(own, Edit(0)).card.id
    ann.delete(travel.fork(own, Edit(0)).card.id)
    for each in (own, again):
        assert move(ann, each, "continue").card.status == "finished"
        assert texts(ann, each) == texts(teacher, run)
        assert origins(ann, each) == [("big", "replayed")] * 2
    assert (spent(ann), len(endpoint.requests)) == (0, 2)

    variant = ann.service(Playground).send(own, 1, RequestEdit("Be brief."))
    assert ann.service(Playground).go_on(own, 1, variant.id).card.steps == 1
    assert spent(ann) == borrows

    # Another request is the visitor's own model's, and so is any after a change of model.
    move(ann, own, "follow_up", said("And Rome?"))
    move(ann, own, "continue")
    assert origins(ann, own)[2] == ("small" if borrows else "offline (rule-based)", "model")
    switched = ann.service(Teaching).fork(run, 0).card.id
    ann.service(Models).switch(switched, None if borrows else lent)
    move(ann, switched, "continue")
    assert origins(ann, switched)[0] == ("offline (rule-based)" if borrows else "small", "model")


def test_a_fork_reuses_a_structured_reply(teacher, ann, teachers, endpoint):
    def approved(workspace, run):
        move(workspace, run, "answer", {workspace.run(run).questions[0].id: "ok"})
        assert move(workspace, run, "continue").card.status == "finished"
        return origins(workspace, run)

    endpoint.will(Reply(), Reply(calls={"Review": {"approved": True, "reason": "Fine."}}))
    run = show(teacher, ran(teacher, "copy_review", {"brief": "tea"}, model=teachers))
    assert approved(teacher, run) == [("big", "model")] * 2
    own = ann.service(Teaching).fork(run, 0).card.id
    move(ann, own, "continue")
    assert approved(ann, own) == [("big", "replayed")] * 2


def test_in_a_fork_a_model_that_was_down_does_not_get_its_fallbacks_reply(
    teacher, ann, teachers, endpoint
):
    down = stack({"kind": "model_fallback"}) | {"faults": {"model": "outage"}}
    graph = teacher.service(Stacks).compose(down).graph.card.id
    run = show(teacher, ran(teacher, graph, said("Hi"), model=teachers))
    own = ann.service(Teaching).fork(run, 0).card.id
    move(ann, own, "continue")
    assert [origin for _, origin in origins(ann, own)] == ["failed", "replayed"]
    assert texts(ann, own) == texts(teacher, run)
