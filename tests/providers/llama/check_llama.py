"""The gallery against a real llama.cpp. `make llama` runs this, and `make test` does not."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from graphstep.features.playground.api import Playground
from graphstep.features.playground.views import RequestEdit
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import RunModel, using_model
from graphstep.project.project import gallery
from graphstep.testing import ask_afresh, replay
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models
from graphstep.worker.travel.api import Travel
from tests.cli.support import free_port, get
from tests.projects.support import settle, until

KEY = "a-key-for-this-check"


@pytest.fixture(scope="module")
def choice(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("llama") / "log"
    options = {
        "--model": os.environ["LLAMA_MODEL"],
        "--alias": "smol",
        "--host": "127.0.0.1",
        "--port": port,
        "--api-key": KEY,
        "--ctx-size": 2048,
        "--parallel": 1,
        "--threads": 1,
        "--chat-template-file": Path(__file__).with_name("template.jinja"),
    }
    words = ["llama-server", "--jinja", *(str(word) for pair in options.items() for word in pair)]
    with log.open("w") as file, subprocess.Popen(words, stdout=file, stderr=file) as server:
        try:
            until(lambda: server.poll() is not None or get(port, "/health") == 200)
            assert server.poll() is None, log.read_text()
            body = {"temperature": 0, "max_tokens": 60, "parallel_tool_calls": False}
            yield ModelChoice("smol", f"http://127.0.0.1:{port}/v1", extra_body=body, key=KEY)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with connect(gallery(), tmp_path_factory.mktemp("runs") / "runs.sqlite") as client:
        yield client


def start(workspace, model, text="What is the weather in Shanghai?", graph="weather_agent"):
    return workspace.start(graph, {"messages": [["user", text]]}, model=model).card.id


def go(workspace, run_id, command="step"):
    workspace.command(run_id, Command(command))
    return settle(workspace, run_id)


def test_the_connection(workspace, choice):
    models = workspace.service(Models)
    assert models.test(choice).works
    assert models.test(replace(choice, model="")).offered == ("smol",)


def test_an_agent_calls_its_tool_and_streams_its_answer(workspace, choice):
    run_id = start(workspace, choice)
    assert [task.name for task in go(workspace, run_id).waiting] == ["tools"]
    go(workspace, run_id)
    workspace.command(run_id, Command("step"), wait=0)
    begun = until(lambda: [task.reply for task in workspace.progress(run_id) if task.reply])[0]
    assert settle(workspace, run_id).card.status == "finished"
    _, call, result, answer = workspace.conversation(run_id).messages
    assert call.tool_calls[0].args == {"city": "Shanghai"} and "Shanghai" in result.text
    assert answer.text.startswith(begun) and answer.text != begun
    first, second = workspace.service(Models).usage(run_id).calls
    assert first.model == "smol" and 0 < first.input_tokens < second.input_tokens


def test_a_wrong_key_is_explained_and_mended(workspace, choice):
    run_id = start(workspace, replace(choice, key="not-the-key"))
    assert "(401)" in go(workspace, run_id).failure.hint
    workspace.service(Models).switch(run_id, choice)
    assert go(workspace, run_id, "retry").failure is None


def test_a_request_that_is_too_long_is_explained(workspace, choice):
    failure = go(workspace, start(workspace, choice, "weather " * 3000)).failure
    assert "longer than the model can read" in failure.hint, failure


def test_a_run_is_replayed_without_the_model_and_holds_when_it_is_asked(
    workspace, choice, tmp_path
):
    go(workspace, run_id := start(workspace, choice), "continue")
    file = tmp_path / "case.graphstep"
    file.write_bytes(workspace.service(Travel).export_run(run_id).content)
    replay("weather_agent", file)
    with using_model(RunModel(choice, Environment())):
        report = ask_afresh("weather_agent", file, times=2)
    assert (report.same_path, report.same_outcome) == (2, 2), str(report)


def test_the_playground_tries_variants_and_a_fork_goes_on_with_one(workspace, choice):
    go(workspace, run_id := start(workspace, choice))
    playground, prompt = workspace.service(Playground), "You report the weather. Be brief."
    reply, _ = (playground.send(run_id, 1, RequestEdit(prompt)) for _ in range(2))
    playground.send(run_id, 1, RequestEdit(tools={"get_weather": None}))
    own, reworded, toolless = playground.board(run_id, 1).variants
    [group] = reworded.groups
    assert (group.does, len(group.replies)) == ("calls `get_weather`", 2)
    assert not toolless.groups[0].replies[0].message.tool_calls
    assert 0 < toolless.input_tokens < own.input_tokens
    assert [task.name for task in playground.go_on(run_id, 1, reply.id).waiting] == ["tools"]
    go(workspace, fork := playground.use_prompt(run_id, 1, reworded.id).card.id, "continue")
    assert workspace.model_call(fork, None, 2).request[0].text == prompt
