"""Runs on real models, through a worker and over HTTP."""

import itertools
import threading
from dataclasses import replace

import psutil
import pytest

from graphstep.analysis.views import Edit
from graphstep.errors import InputError, LoadError, SecretsNeededError
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import open_project
from graphstep.worker.api import Command, Progress
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models, Price
from graphstep.worker.travel.api import Travel
from tests.projects.support import one_file_project, settle, until
from tests.providers import rules
from tests.providers.endpoint import WORDS, Endpoint, Reply
from tests.secrets.stored import in_database

KEY, AMBIENT = "sk-typed-0123456789", "sk-ambient-0123456789"
HELLO = {"messages": [{"role": "user", "content": "Weather in Oslo?"}]}
SOURCE = """
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from graphstep.models import chat_model
from graphstep.models.tools import get_weather

class Verdict(BaseModel):
    urgent: bool

model, cheap = chat_model(), chat_model(cheap=True)
agent = create_agent(model, [get_weather])
structured = create_agent(model, response_format=Verdict)
forgiving = create_agent(model, middleware=[ModelRetryMiddleware(max_retries=0)])

async def ask_async(state):
    pieces = [chunk.text async for chunk in cheap.astream("Hi")]
    return {"value": [(await model.ainvoke("Hi")).text, "".join(pieces)]}

def ask_sync(state):
    verdict = cheap.with_structured_output(Verdict).invoke("Hi")
    return {"value": [verdict.urgent, "".join(chunk.text for chunk in model.stream("Hi"))]}

def own(state):
    print("asking with", os.environ["OPENAI_API_KEY"])
    return {"value": ChatOpenAI(model="big", max_retries=0, **state["value"]).invoke("Hi").text}

def leaky():
    raise ValueError("Refused: " + os.environ["OPENAI_API_KEY"])

with_async, with_sync, with_own = chain(ask_async), chain(ask_sync), chain(own)
"""
GRAPHS = ("agent", "structured", "forgiving", "with_async", "with_sync", "with_own", "leaky")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return one_file_project(tmp_path_factory.mktemp("models"), SOURCE, *GRAPHS)


@pytest.fixture(scope="module")
def home():
    """The endpoint that the environment's key is for."""
    with Endpoint() as server:
        yield server


@pytest.fixture(scope="module")
def workspace(root, home):
    (root / ".env").write_text(
        f"OPENAI_API_KEY={AMBIENT}\nOPENAI_BASE_URL={home.url}\nOPENAI_ORG_ID=org-mine\n"
        f'OPENAI_CUSTOM_HEADERS="X-Gateway: {AMBIENT}\\nAuthorization: Bearer {AMBIENT}"\n'
    )
    manifest = root / "langgraph.json"
    manifest.write_text(manifest.read_text().replace("{", '{"env": ".env", ', 1))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE", "LLM_API_KEY"):
            patch.delenv(name, raising=False)
        with connect(open_project(root), root / "runs.sqlite") as client:
            yield client


@pytest.fixture
def choice(endpoint):
    return ModelChoice("big", endpoint.url, cheap_model="small", retries=0, key=KEY)


def go(workspace, run_id, command="continue"):
    workspace.command(run_id, Command(command))
    return settle(workspace, run_id)


def run(workspace, graph, model, input=HELLO):
    return go(workspace, workspace.start(graph, input, model=model).card.id)


def last_words(workspace, view):
    return workspace.conversation(view.card.id).messages[-1].text


def stored(root):
    content = in_database(root / "runs.sqlite")
    return lambda text: text.encode() in content


def test_an_agent_calls_tools_through_the_chosen_model(workspace, endpoint, choice, root):
    endpoint.will(Reply(calls={"get_weather": {"city": "Oslo"}}))
    view = run(workspace, "agent", replace(choice, extra_body={"top_k": 3}))
    assert last_words(workspace, view) == "".join(WORDS)
    first, second = endpoint.requests
    assert (first.key, first.body["top_k"]) == (KEY, 3)
    assert first.body["tools"][0]["function"]["name"] == "get_weather"
    assert second.body["messages"][-1]["role"] == "tool"
    call = workspace.model_call(view.card.id)
    assert (call.model, call.settings["extra_body"]) == ("big", {"top_k": 3})
    assert (view.input_tokens, view.output_tokens) == (400, 14)
    assert stored(root)("Weather in Oslo") and not stored(root)(KEY)


def test_the_choice_belongs_to_the_run_and_offline_is_the_default(
    workspace, endpoint, choice, home
):
    home.requests.clear()
    models = (choice, None, replace(choice, model="small"))
    ids = [workspace.start("agent", HELLO, model=model).card.id for model in models]
    for run_id in ids:
        go(workspace, run_id)
    names = [workspace.model_call(run_id).model for run_id in ids]
    assert names == ["big", "offline (rule-based)", "small"]
    assert (len(endpoint.requests), home.requests) == (2, [])


def test_every_way_of_calling_follows_the_choice(workspace, endpoint, choice):
    text = "".join(WORDS)
    view = run(workspace, "with_async", choice, {})
    assert workspace.value(view.card.id, "value").text.count(text) == 2
    endpoint.will(Reply(calls={"Verdict": {"urgent": True}}))
    view = run(workspace, "with_sync", choice, {})
    assert "true" in workspace.value(view.card.id, "value").text
    assert [each.body["model"] for each in endpoint.requests] == ["small", "big", "small", "big"]
    assert endpoint.requests[2].body["tool_choice"] == "required"


def test_structured_output_is_by_function_calling(workspace, endpoint, choice):
    endpoint.will(Reply(calls={"Verdict": {"urgent": True}}))
    view = run(workspace, "structured", replace(choice, model="gpt-4o"))
    assert "true" in workspace.value(view.card.id, "structured_response").text
    assert "response_format" not in endpoint.requests[0].body


def test_the_environments_key_goes_to_its_own_endpoint_alone(workspace, endpoint, home):
    for server in (endpoint, home):
        assert run(workspace, "agent", ModelChoice("big", server.url)).card.status == "finished"
    assert home.requests[-1].key == AMBIENT
    sent = str(endpoint.requests[0])
    assert AMBIENT not in sent and "org-mine" not in sent


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=400), "(400)"),
        (Reply(status=401, message="Wrong key: {key}"), "refused the key (401)"),
        (Reply(status=402), "no credit"),
        (Reply(status=429), "(429)"),
        (Reply(status=503), "fault of its own"),
        (Reply(fault="silent"), "time-out"),
        (Reply(fault="stalls"), "time-out"),
        (Reply(fault="drops"), "broke off"),
        (Reply(fault="ends"), "broke off"),
    ],
    ids=lambda value: getattr(value, "fault", None) or getattr(value, "status", ""),
)
def test_a_failure_is_explained_and_retried(workspace, endpoint, choice, root, reply, words):
    waits = "time-out" in words
    endpoint.will(reply)
    view = run(workspace, "agent", replace(choice, timeout=0.5) if waits else choice)
    assert words in view.failure.hint, view.failure
    assert KEY not in repr(view) and not stored(root)(KEY)
    models = workspace.service(Models)
    assert models.can_switch(view.card.id, choice) is waits
    if waits:
        models.switch(view.card.id, choice)
    go(workspace, view.card.id, "retry")
    assert last_words(workspace, go(workspace, view.card.id)) == "".join(WORDS)


def test_retries_are_as_many_as_asked_for(workspace, endpoint, choice):
    endpoint.will(Reply(status=429), Reply(status=429))
    assert run(workspace, "agent", replace(choice, retries=2)).card.status == "finished"
    assert len(endpoint.requests) == 3


def test_a_graph_that_keeps_an_error_does_not_keep_the_key(workspace, endpoint, choice, root):
    endpoint.will(Reply(status=429, message="Slow down, {key}"))
    view = run(workspace, "forgiving", choice)
    assert "Slow down, <secret>" in last_words(workspace, view)
    assert not stored(root)(KEY)


def test_a_graphs_own_model_is_left_alone_and_its_key_is_not_stored(workspace, home, choice, root):
    home.will(Reply(status=401, message="Wrong key: {key}"))
    view = run(workspace, "with_own", choice, {"value": {}})
    assert "(401)" in view.failure.hint and "Wrong key: <secret>" in view.failure.message
    assert not home.requests[-1].body.get("stream")
    assert stored(root)("asking with <secret>") and not stored(root)(AMBIENT)
    assert not workspace.service(Models).can_switch(view.card.id, None)


@pytest.mark.parametrize("graph", ["agent", "with_async", "with_own"])
def test_tokens_show_as_they_come(workspace, home, graph):
    home.will(Reply(gate=(gate := threading.Event())))
    input = {"value": {"streaming": True}} if graph != "agent" else HELLO
    run_id = workspace.start(graph, input, model=ModelChoice("big", home.url)).card.id
    workspace.command(run_id, Command("continue"))
    try:
        until(lambda: [task.reply for task in workspace.progress(run_id)] == ["Hello from "], 30)
    finally:
        gate.set()
    assert settle(workspace, run_id).card.status == "finished"
    assert workspace.progress(run_id) == ()


def test_stop_ends_a_reply_as_it_streams(workspace, endpoint, choice):
    endpoint.will(Reply(words=itertools.repeat("more ")))
    run_id = workspace.start("agent", HELLO, model=choice).card.id
    workspace.command(run_id, Command("continue"))
    until(lambda: workspace.progress(run_id))
    workers = psutil.Process().children()
    workspace.stop(run_id)
    until(endpoint.hung_up.is_set)
    assert psutil.Process().children() == workers


def test_a_fork_keeps_the_model_and_pays_only_for_new_calls(workspace, endpoint, choice):
    models = workspace.service(Models)
    endpoint.will(Reply(calls={"get_weather": {"city": "Oslo"}}))
    source = run(workspace, "agent", choice).card.id
    assert [call.cost for call in models.usage(source).calls] == [None, None]
    models.set_price("big", Price(2, 10))
    calls = models.usage(source).calls
    assert [call.cost for call in calls] == pytest.approx([0.00027, 0.00067])
    steps = [step for moment in workspace.timeline(source).moments for step in moment.steps]
    assert [call.step for call in calls] == [step.id for step in steps if step.name == "model"]

    fork = go(workspace, workspace.service(Travel).fork(source, Edit(at=0)).card.id).card.id
    assert [(call.origin, call.cost) for call in models.usage(fork).calls] == [("replayed", 0)] * 2
    workspace.command(fork, Command("follow_up", value=HELLO))
    go(workspace, fork)
    assert [request.key for request in endpoint.requests] == [KEY] * 3

    other = workspace.service(Travel).fork(source, Edit(at=0)).card.id
    models.switch(other, replace(choice, model="small"))
    go(workspace, other)
    assert endpoint.requests[-1].body["model"] == "small"
    assert models.of_run(source) == replace(choice, key="")
    with pytest.raises(InputError, match="from 0 up"):
        models.set_price("big", Price(float("nan"), 1))


def test_the_connection_is_tested(workspace, endpoint, choice):
    test = workspace.service(Models).test
    assert test(choice).works and len(endpoint.requests) == 2
    for name in ("", "huge"):
        outcome = test(replace(choice, model=name))
        assert not outcome.works and outcome.offered == ("big", "gpt-4o", "small")
    endpoint.will(Reply(status=401, message="Wrong key: {key}"))
    refused = test(choice)
    assert "(401)" in refused.text and "<secret>" in refused.details and KEY not in repr(refused)
    with Endpoint() as gone:
        pass
    assert "could not be reached" in test(replace(choice, base_url=gone.url)).text


def test_a_provider_that_is_not_installed_is_refused_before_the_run(workspace):
    before = len(workspace.runs())
    with pytest.raises(InputError, match="langchain-cohere"):
        workspace.start("agent", HELLO, model=ModelChoice.named("cohere:any"))
    assert len(workspace.runs()) == before


def test_another_provider_comes_from_init_chat_model(workspace, home):
    view = run(workspace, "agent", ModelChoice("small", provider="openai"))
    assert last_words(workspace, view) == "".join(WORDS)
    assert home.requests[-1].body["model"] == "small"


def test_a_key_is_not_in_the_error_of_a_graph_that_does_not_load(workspace):
    with pytest.raises(LoadError, match="Refused: <secret>") as refusal:
        workspace.graph("leaky")
    assert AMBIENT not in refusal.value.details


def test_a_key_outlasts_a_reload_but_not_the_app(workspace, endpoint, choice, root):
    kept, lost = (workspace.start("agent", HELLO, model=choice).card.id for _ in range(2))
    workspace.reload(force=True)
    assert go(workspace, kept).card.status == "finished"
    with connect(open_project(root), root / "runs.sqlite") as later:
        (name,) = later.run(lost).secrets_needed
        with pytest.raises(SecretsNeededError):
            later.command(lost, Command("step"))
        assert later.supply_secrets(lost, {name: "sk-another-key"}).secrets_needed == ()
        assert go(later, lost).card.status == "finished"
    assert [request.key for request in endpoint.requests] == [KEY, "sk-another-key"]


def test_the_environments_key_never_stands_in_for_a_typed_one(workspace, home, root):
    typed, ambient = ModelChoice("big", home.url, retries=0, key=KEY), ModelChoice("big", home.url)
    home.will(Reply(status=503))
    failed = run(workspace, "agent", typed).card.id
    untyped = workspace.start("agent", HELLO, model=ambient).card.id
    home.requests.clear()
    with connect(open_project(root), root / "runs.sqlite") as later:
        models = later.service(Models)
        fork = later.service(Travel).fork(failed, Edit(at=0)).card.id
        for run_id in (failed, fork):
            (name,) = later.run(run_id).secrets_needed
            assert models.spare_key(run_id) == "OPENAI_API_KEY"
        with pytest.raises(SecretsNeededError):
            later.command(failed, Command("retry"))
        with pytest.raises(InputError, match="Type the model's key"):
            later.supply_secrets(failed, {name: " "})
        assert home.requests == []
        assert models.switch(fork, models.of_run(fork)).secrets_needed == ()
        go(later, fork)
        later.supply_secrets(failed, {name: KEY})
        go(later, failed, "retry")
        go(later, untyped)
    assert [request.key for request in home.requests] == [AMBIENT, KEY, AMBIENT]


def test_a_call_without_usage_has_no_cost(workspace, endpoint, choice):
    models = workspace.service(Models)
    models.set_price("gpt-4o", Price(2, 10))
    endpoint.will(Reply(calls={"get_weather": {"city": "Oslo"}}, usage="nowhere"))
    calls = models.usage(run(workspace, "agent", replace(choice, model="gpt-4o")).card.id).calls
    assert [call.cost for call in calls] == [None, pytest.approx(0.00067)]
    endpoint.will(Reply(status=503), Reply(fault="drops"))
    run_id = run(workspace, "agent", replace(choice, model="gpt-4o")).card.id
    go(workspace, run_id, "retry")
    calls = models.usage(run_id).calls
    assert [(call.cost, call.is_unknown) for call in calls] == [(0, False), (None, True)]


def test_a_wait_and_then_thinking_show_while_they_last(workspace, endpoint, choice):
    gate = threading.Event()
    endpoint.will(Reply(status=429, retry_after=2), Reply(thought="Let me see.", gate=gate))
    run_id = workspace.start("agent", HELLO, model=replace(choice, retries=1)).card.id
    workspace.command(run_id, Command("continue"), wait=0)
    try:
        until(lambda: any("after 2 s" in task.wait for task in workspace.progress(run_id)), 30)
        thinking = (Progress("model", "", (), thinking="Let me see."),)
        until(lambda: workspace.progress(run_id) == thinking, 30)
    finally:
        gate.set()
    settle(workspace, run_id)
    assert workspace.model_call(run_id).reply.reasoning == "Let me see."


def test_the_record_shows_a_cut_text_and_a_call_that_was_only_asked_for(
    workspace, endpoint, choice
):
    endpoint.rules = rules.deepseek
    endpoint.will(Reply(finish="length"), Reply(calls={"Verdict": {"urgent": True}}))
    assert workspace.conversation(run(workspace, "agent", choice).card.id).messages[-1].is_cut
    call = workspace.model_call(run(workspace, "structured", choice).card.id)
    assert call.asked_for_tool == endpoint.requests[-1].body["messages"][0]["content"]
    assert not call.reply.is_cut


def test_a_cut_call_is_paid_for_and_never_replayed(workspace, endpoint, choice):
    endpoint.will(Reply(calls={"get_weather": '{"city": "Shang'}, finish="length"))
    view = run(workspace, "agent", choice)
    assert "token limit" in view.failure.hint and view.failure.node == "model"
    assert (view.input_tokens, view.output_tokens) == (100, 7)
    fork = go(workspace, workspace.service(Travel).fork(view.card.id, Edit(at=0)).card.id)
    assert last_words(workspace, fork) == "".join(WORDS)


def test_reasoning_outlasts_a_replay(workspace, endpoint, choice):
    endpoint.rules = rules.kimi
    endpoint.will(Reply(calls={"get_weather": {"city": "Oslo"}}, thought="Look it up."))
    source = run(workspace, "agent", choice).card.id
    fork = go(workspace, workspace.service(Travel).fork(source, Edit(at=0)).card.id).card.id
    workspace.command(fork, Command("follow_up", value=HELLO))
    go(workspace, fork)
    sent = [request.body["messages"][1]["reasoning_content"] for request in endpoint.requests[1:]]
    assert sent == ["Look it up."] * 2
