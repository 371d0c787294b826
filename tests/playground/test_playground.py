"""The playground through a real worker, on the user's own model objects, over HTTP."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from bench.postgres import new_database
from graphstep.analysis.parting_text import difference_of
from graphstep.analysis.views import Edit
from graphstep.errors import InputError, NotFoundError
from graphstep.features.playground.api import Playground
from graphstep.features.playground.views import RequestEdit
from graphstep.features.workshop.api import Lending
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery, open_project
from graphstep.storage.database import default_path
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models, Price
from graphstep.worker.programs.attached import programs
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import close_workspaces, outside_run
from tests.programs.support import executing, line_with, stored
from tests.projects.support import until
from tests.providers.endpoint import Endpoint, Reply
from tests.workshop.support import newcomer, worker

PROJECT = Path(__file__).with_name("project")
HI = {"messages": [["user", "Hi"]]}
OLD = "You work at a help desk.\nAnswer from memory.\nBe brief."
NEW = OLD.replace("Answer from memory.", "Always search first.")
SEARCHES = Reply(words=(), calls={"search": {"query": "tea"}})


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    log = tmp_path_factory.mktemp("desk") / "log"
    with Endpoint() as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESK_URL", endpoint.url)
        patch.setenv("DESK_LOG", str(log))
        yield endpoint, log


@pytest.fixture
def endpoint(world):
    world[0].requests.clear()
    world[0].replies.clear()
    return world[0]


@pytest.fixture
def log(world):
    world[1].write_text("")
    return lambda: world[1].read_text().split()


@pytest.fixture(scope="module")
def workspace(world, tmp_path_factory):
    with connect(open_project(PROJECT), tmp_path_factory.mktemp("runs") / "runs.sqlite") as client:
        yield client


def go(workspace, run, command="continue"):
    return workspace.command(run, Command(command), wait=30)


def ran(workspace, graph="desk", input=HI, **options):
    return go(workspace, workspace.start(graph, input, **options).card.id).card.id


def prompts(endpoint):
    return [request.body["messages"][0]["content"] for request in endpoint.requests]


def groups(variant):
    return {group.does: len(group.replies) for group in variant.groups}


def copy_of(workspace, run):
    """A run that has no live objects, as after a restart."""
    travel = workspace.service(Travel)
    return travel.import_run(travel.export_run(run).content).id


def from_a_variant_to_a_fork(workspace, run, endpoint, log):
    playground = workspace.service(Playground)
    workspace.service(Models).set_price("big", Price(1e6, 0))
    endpoint.will(SEARCHES, SEARCHES, Reply(), SEARCHES, SEARCHES)
    replies = [playground.send(run, 1, RequestEdit(NEW)) for _ in range(5)]
    assert prompts(endpoint) == [OLD, *[NEW] * 5] and log() == []
    own, variant = playground.board(run, 1).variants
    assert (groups(own), groups(variant)) == ({"answers": 1}, {"calls `search`": 4, "answers": 1})
    [change] = variant.changes
    assert (change.key, change.place) == ("system prompt", ", line 2")
    assert (change.before, change.after) == ("Answer from memory.", "Always search first.")
    assert variant.cost == variant.input_tokens > 0
    assert (workspace.run(run).card.status, workspace.run(run).model_calls) == ("finished", 1)

    endpoint.requests.clear()
    fork = playground.go_on(run, 1, replies[0].id)
    assert [task.name for task in fork.waiting] == ["tools"] and not endpoint.requests
    assert go(workspace, fork.card.id).card.status == "finished"
    assert (prompts(endpoint), log()) == ([OLD], ["search"])

    endpoint.requests.clear()
    fork = playground.use_prompt(run, 1, variant.id).card.id
    assert not endpoint.requests
    endpoint.will(SEARCHES)
    assert go(workspace, fork).card.status == "finished" and prompts(endpoint) == [NEW, NEW]
    assert workspace.model_call(fork, None, 2).request[0].text == NEW
    [[code]] = (each.changes for each in playground.prompts_in_use(fork))
    file, line = code.place.split(":")
    assert (PROJECT / file).read_text().split("\n")[int(line) - 1] == code.before
    return fork


def test_from_a_variant_to_a_fork(workspace, endpoint, log):
    fork = from_a_variant_to_a_fork(workspace, run := ran(workspace), endpoint, log)
    travel = workspace.service(Travel)
    lines = difference_of(travel.compare(run, fork))["diff"].split("\n")
    assert lines[1:4] == [
        "system prompt, line 2:",
        "- Answer from memory.",
        "+ Always search first.",
    ]

    endpoint.requests.clear()
    later = travel.fork(fork, Edit(workspace.run(fork).snapshots - 2), replay=False).card.id
    go(workspace, later)
    assert prompts(endpoint) == [NEW]
    playground = workspace.service(Playground)
    assert playground.board(copy_of(workspace, run), 1) == playground.board(run, 1)


def test_on_postgres(server, endpoint, log):
    with connect(open_project(PROJECT), new_database(server)) as workspace:
        from_a_variant_to_a_fork(workspace, ran(workspace), endpoint, log)


def test_in_a_watched_program(endpoint, log):
    with ExitStack() as held:
        held.callback(close_workspaces)
        held.enter_context(programs.listening(default_path(), endpoint.url))
        program = held.enter_context(executing("--", sys.executable, "help_desk.py", cwd=PROJECT))
        line_with(program.stdout, "Hello")
        until(lambda: [card.status for card in stored()] == ["finished"])
        run = stored()[0].id
        workspace = outside_run(run)[1]
        until(lambda: workspace.graph(workspace.graph_id_of(run)).can_run)
        from_a_variant_to_a_fork(workspace, run, endpoint, log)


def test_each_part_of_a_request_can_be_changed_and_the_graphs_model_stays(workspace, endpoint):
    run, playground = ran(workspace), workspace.service(Playground)
    ping = {"description": "Ping.", "parameters": {"type": "object", "properties": {}}}
    tools = {"refund": None, "search": "Look it up.", "ping": ping}
    edit = RequestEdit("", {"1": "Ho"}, (("human", "Well?"),), tools, {"temperature": 0.5}, "small")
    playground.send(run, 1, edit)
    playground.send(run, 1, RequestEdit())
    ran(workspace)
    first, changed, *same = (request.body for request in endpoint.requests)
    assert same == [first, first]
    assert [message["content"] for message in changed["messages"]] == ["Ho", "Well?"]
    offered = {
        tool["function"]["name"]: tool["function"]["description"] for tool in changed["tools"]
    }
    assert offered == {"search": "Look it up.", "ping": "Ping."}
    assert (changed["model"], changed["temperature"]) == ("small", 0.5)
    _, edited, unedited = playground.board(run, 1).variants
    assert edited.edit == edit and unedited.changes == ()
    assert {"tool refund", "model", "temperature"} < {change.key for change in edited.changes}


def test_another_provider_gets_the_tools_and_not_the_graphs_key(workspace, endpoint):
    with Endpoint() as other:
        choice = ModelChoice("small", other.url, key="sk-another-key-5678")
        workspace.service(Playground).send(ran(workspace), 1, RequestEdit(), choice)
    [mine], [theirs] = endpoint.requests, other.requests
    assert (theirs.key, theirs.body["tools"]) == (choice.key, mine.body["tools"])


@pytest.mark.parametrize(
    "edit",
    [
        RequestEdit(messages={"7": "x"}),
        RequestEdit("", {"1": None}),
        RequestEdit(tools={"nothing": None}),
        RequestEdit(added=(("robot", "x"),)),
        RequestEdit(settings={"api_key": "sk-typed-in-here-1234"}),
        RequestEdit(settings={"base_url": "elsewhere"}),
    ],
)
def test_a_bad_edit_sends_nothing(workspace, endpoint, edit):
    with pytest.raises(InputError):
        workspace.service(Playground).send(ran(workspace), 1, edit)
    assert len(endpoint.requests) == 1


def test_a_refusal_is_kept_and_cannot_be_gone_on_with(workspace, endpoint):
    run, playground = ran(workspace), workspace.service(Playground)
    endpoint.will(Reply(status=401, message="Bad key {key}."))
    reply = playground.send(run, 1, RequestEdit())
    assert "Bad key" in reply.error and "sk-the" not in reply.error
    assert groups(playground.board(run, 1).variants[1]) == {"fails": 1}
    with pytest.raises(NotFoundError):
        playground.go_on(run, 1, reply.id)


def test_without_live_objects_no_tool_runs_and_no_fork_is_left(workspace, endpoint, log):
    endpoint.will(SEARCHES)
    run = copy_of(workspace, ran(workspace))
    before = len(workspace.runs())
    workspace.service(Playground).send(run, 2, RequestEdit())
    _, second, again = endpoint.requests
    assert (again.body, log(), len(workspace.runs())) == (second.body, ["search"], before)


def test_a_prompt_with_the_time_and_a_secret_keeps_both(workspace, endpoint):
    run, playground = ran(workspace, "notes"), workspace.service(Playground)
    shown = playground.board(run, 1).system_prompt
    assert "sk-the" not in shown
    reply = playground.send(run, 1, RequestEdit(shown.replace("short", "long")))
    assert playground.go_on(run, 1, reply.id).card.status == "finished"
    variant = playground.board(run, 1).variants[1]
    go(workspace, fork := playground.use_prompt(run, 1, variant.id).card.id)
    first, tried, later = (prompt.split("\n") for prompt in prompts(endpoint))
    assert tried == [*first[:2], "Write a long note."]
    assert later[1:] == tried[1:] and later[0] != first[0]
    assert playground.prompts_in_use(fork)[0].changes[0].place.startswith("help_desk.py:")


def test_an_async_stream_and_a_call_that_is_not_sent_yet(workspace, endpoint):
    playground, run = workspace.service(Playground), workspace.start("streams", HI).card.id
    assert go(workspace, run, "to_model").at_model
    endpoint.will(Reply(words=("Tried ", "it.")))
    reply = playground.send(run, 1, RequestEdit(NEW))
    fork = playground.go_on(run, 1, reply.id).card.id
    assert workspace.conversation(fork).messages[-1].text == "Tried it."
    assert go(workspace, run).card.status == "finished"
    _, variant = playground.board(run, 1).variants
    go(workspace, fork := playground.use_prompt(run, 1, variant.id).card.id)
    assert prompts(endpoint) == [NEW, OLD, NEW]
    assert difference_of(workspace.service(Travel).compare(run, fork))["kind"] == "request"


def test_a_sub_agents_prompt_is_not_given_to_another(workspace, endpoint):
    asks = [Reply(words=(), calls={"ask": {"who": who}}) for who in ("buyer", "seller", "buyer")]
    endpoint.will(*(reply for ask in asks for reply in (ask, Reply())))
    run, playground = ran(workspace, "team"), workspace.service(Playground)
    playground.send(run, 2, RequestEdit("You are a buyer.\nBe kind."))
    fork = playground.use_prompt(run, 2, playground.board(run, 2).variants[1].id).card.id
    assert go(workspace, fork).card.status == "finished"
    sent = [workspace.model_call(fork, None, number).request[0].text for number in (2, 3, 4, 6)]
    kind = "You are a buyer.\nBe kind."
    assert sent == [kind, OLD, "You are a seller.\nBe brief.", kind]


def test_a_call_inside_a_tool(workspace, endpoint):
    endpoint.will(Reply(words=(), calls={"translate": {"text": "tea"}}))
    run, playground = ran(workspace, "team"), workspace.service(Playground)
    endpoint.will(Reply(words=("thé",)))
    reply = playground.send(run, 2, RequestEdit(messages={"0": "Into French.\ntea"}))
    fork = playground.go_on(run, 2, reply.id).card.id
    assert workspace.conversation(fork).messages[-1].text == "thé"
    assert prompts(endpoint)[3:] == ["Into French.\ntea"]


def test_a_call_that_failed_can_be_tried_and_mended(workspace, endpoint):
    endpoint.will(Reply(status=400))
    run, playground = ran(workspace), workspace.service(Playground)
    reply = playground.send(run, 1, RequestEdit(NEW))
    assert playground.go_on(run, 1, reply.id).card.status == "finished"
    assert (workspace.run(run).card.status, prompts(endpoint)) == ("failed", [OLD, NEW])


def test_the_ids_of_tool_calls_are_no_difference(workspace, endpoint):
    endpoint.will(SEARCHES, Reply(), SEARCHES, Reply())
    assert difference_of(workspace.service(Travel).compare(ran(workspace), ran(workspace))) is None


def test_a_workshops_budget_applies(endpoint, tmp_path):
    lent = ModelChoice("big", endpoint.url, retries=0)
    with worker(gallery(), tmp_path, lent, model_calls=2) as teacher:
        ann = newcomer(teacher)
        run, playground = ran(ann, "weather_agent", model=lent), ann.service(Playground)
        for dearer in (RequestEdit(model_name="gpt-4o"), RequestEdit(settings={"n": 50})):
            with pytest.raises(InputError, match="In a workshop"):
                playground.send(run, 1, dearer)
        playground.send(run, 1, RequestEdit(NEW, settings={"temperature": 1}))
        with pytest.raises(InputError, match="used up"):
            playground.send(run, 1, RequestEdit(NEW))
        assert (len(endpoint.requests), ann.service(Lending).loan().calls_left) == (2, 0)
        with pytest.raises(NotFoundError):
            newcomer(teacher).service(Playground).board(run, 1)
