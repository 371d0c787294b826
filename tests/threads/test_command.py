"""`graphstep threads`, and the worker's service."""

from contextlib import closing
from textwrap import dedent

import pytest

from bench.postgres import PASSWORD
from graphstep.common.locations import locate
from graphstep.errors import InputError
from graphstep.features.threads.api import Threads
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.project.project import open_project
from graphstep.project.run_models import RunModels
from graphstep.storage.database import Database
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.cli.support import document, graphstep
from tests.projects.support import write
from tests.threads.graphs import chat, refund, say

AGENT = """
    import asyncio
    from dataclasses import dataclass
    from langgraph.graph import START, MessagesState, StateGraph

    @dataclass
    class Context:
        api_key: str

    async def reply(state, runtime):
        await asyncio.sleep(0)
        return {"messages": [("ai", f"a key of {len(runtime.context.api_key)}")]}

    def graph():
        builder = StateGraph(MessagesState, context_schema=Context)
        return builder.add_node(reply).add_edge(START, "reply")
"""


def test_threads_are_listed_and_one_is_shown(pg):
    pg.run(chat(), say("hi \x1b[2J"), "chat")
    [asked] = pg.run(refund(), {}, "refund")["__interrupt__"]
    assert document("threads", pg.address) == [
        {"thread_id": "chat", "checkpoints": 3},
        {"thread_id": "refund", "checkpoints": 6},
    ]
    listed = graphstep("threads", pg.address, "--limit", 1)
    assert listed.stdout.split()[:4] == ["chat", "finished", "3", "checkpoints"]
    assert listed.stdout.endswith("hi \\x1b[2J\n")
    assert "There are more" in listed.stderr
    shown = document("threads", pg.address, "refund")
    assert shown["interrupts"] == [{"id": asked.id, "value": {"amount": 99}}]
    assert (shown["status"], shown["values"]["value"]) == ("interrupted", "found")
    assert (
        'review/ask: interrupted  asks {"amount": 99}'
        in graphstep("threads", pg.address, "refund").stdout
    )


def test_bad_input_is_refused_without_the_password(server, tmp_path):
    assert "There is no file" in document("threads", tmp_path / "none.db", status=2)["error"]
    assert not list(tmp_path.iterdir())
    refused = graphstep("threads", f"{server}/absent")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert 'database "absent" does not exist' in refused.stderr
    assert PASSWORD not in refused.stderr


def test_a_path_may_be_typed_as_people_paste_it(tmp_path, monkeypatch):
    file = tmp_path / "my runs.db"
    file.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    forms = [f' "{file}"\n', "my runs.db", "~/my runs.db", f"sqlite:///{file}", file.as_uri()]
    assert {locate(form).name for form in forms} == {str(file)}
    for text, reason in [("", "Give the path"), (".", "is a folder"), ("x" * 10**6, "Give the")]:
        with pytest.raises(InputError, match=reason):
            locate(text)


def test_the_worker_copies_a_thread_into_a_projects_graph(sqlite, tmp_path):
    sqlite.run(chat(), say("hi"), interrupt_before="reply")
    write(
        tmp_path,
        {"agent.py": dedent(AGENT), "langgraph.json": '{"graphs": {"bot": "agent.py:graph"}}'},
    )
    with connect(open_project(tmp_path), tmp_path / "runs.sqlite") as workspace:
        run = workspace.service(Threads).copy(sqlite.db, "t", None, "bot", {"api_key": "sk-secret"})
        assert ([task.name for task in run.waiting], run.secrets_needed) == (["reply"], ())
        assert (
            workspace.command(run.card.id, Command("continue"), wait=60).card.status == "finished"
        )
        assert workspace.conversation(run.card.id).messages[-1].text == "a key of 9"
        assert [card.graph for card in workspace.runs()] == ["bot"]

        # The copy keeps the model that was chosen for it. Nothing calls that here.
        chosen = ModelChoice("small", base_url="http://127.0.0.1:1/v1")
        context = {"api_key": "sk-secret"}
        copied = workspace.service(Threads).copy(sqlite.db, "t", None, "bot", context, model=chosen)
    with closing(Database(tmp_path / "runs.sqlite")) as ours:
        assert RunModels(ours, Environment()).stored(copied.card.id).choice == chosen
