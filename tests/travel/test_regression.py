"""A saved run as a test of today's code."""

import datetime
import io
import json
import operator
import random
import subprocess
import sys
import time
import uuid
import zipfile
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from graphstep import Debugger, InputError
from graphstep.analysis.views import Edit
from graphstep.project.project import open_project
from graphstep.project.run_files.exporting import export_run
from graphstep.testing import ask_afresh, replay, run_step
from tests.cli.support import document, graphstep
from tests.providers.endpoint import Endpoint, Reply
from tests.travel.conftest import Desk


class State(TypedDict, total=False):
    said: Annotated[list, operator.add]
    items: list
    note: object


def line(**nodes):
    return (
        StateGraph(State)
        .add_sequence(list(nodes.items()))
        .add_edge(START, next(iter(nodes)))
        .compile()
    )


def saying(prompt, *replies):
    """A node that asks a model. With no replies, a real call fails."""
    model = GenericFakeChatModel(messages=iter(replies))
    return lambda state: {"said": [model.invoke(prompt() if callable(prompt) else prompt).text]}


@pytest.fixture
def saved(tmp_path):
    def save(graph, drive=lambda run: run, given=None):
        with Debugger(graph, ":memory:") as debugger:
            run = drive(debugger.start(given or {"said": []}).resume())
            (file := tmp_path / "case.graphstep").write_bytes(
                export_run(debugger.resources, run.id)
            )
        return file

    return save


def failure(graph, file, **options):
    with pytest.raises(AssertionError) as caught:
        replay(graph, file, **options)
    return str(caught.value)


def test_the_one_changed_line_of_a_prompt_is_shown(saved):
    rules = [f"Rule {n}." for n in range(50)]
    file = saved(line(first=lambda _: None, ask=saying("\n".join(rules), "fine")))
    rules[20] = "Always loop forever"
    said = failure(line(first=lambda _: None, ask=saying("\n".join(rules))), file).splitlines()
    assert said[0] == "The request differs at step 2, in `ask`."
    assert [each[0] + each.split("| ")[1] for each in said[3:] if each[0] in "+-"] == [
        "-Rule 20.",
        "+Always loop forever",
    ]


def test_a_call_that_is_new_or_gone_fails_and_is_never_made(saved):
    ran = []

    @tool
    def pay(amount: int) -> str:
        """Pay."""
        ran.append(amount)
        return "paid"

    def paying(*amounts):
        def node(state):
            for amount in amounts:
                try:
                    pay.invoke({"amount": amount})
                except Exception:
                    return

        return line(pay=node)

    file = saved(paying(1, 1))
    replay(paying(1, 1), file)
    for amounts in [(1,), (1, 1, 1), (1, 2)]:
        assert "The tool call differs at step 1, in `pay`" in failure(paying(*amounts), file)
    assert ran == [1, 1]


def test_another_order_of_nodes_or_another_output_fails(saved):
    def node(text):
        return lambda _: {"said": [text]}

    file = saved(line(a=node("x"), b=node("y"), c=node("z")))
    assert "route differs at step 2" in failure(line(a=node("x"), c=node("y"), b=node("z")), file)
    assert "route differs at step 3" in failure(line(a=node("x"), b=node("y")), file)
    assert "output differs at step 2, in `b`" in failure(
        line(a=node("x"), b=node("!"), c=node("z")), file
    )
    assert "ZeroDivisionError" in failure(line(a=node("x"), b=lambda _: 1 / 0, c=node("z")), file)


def test_ids_timings_and_named_text_do_not_count(saved):
    def graph(today, *replies):
        def stamp(_):
            now = datetime.datetime.now(datetime.UTC)
            return {"note": {"id": str(uuid.uuid4()), "at": now, "seconds": random.random()}}

        return line(stamp=stamp, ask=saying(lambda: f"Today is {today}. {uuid.uuid4()}", *replies))

    file = saved(graph("2024-01-02", "fine"))
    replay(graph("2024-01-02"), file)
    assert "2031-05-06" in failure(graph("2031-05-06"), file)
    replay(graph("2031-05-06"), file, ignore=[r"\d{4}-\d\d-\d\d"])
    with pytest.raises(InputError, match="no regular expression"):
        replay(graph("2031-05-06"), file, ignore=["("])


@pytest.mark.parametrize("seed", range(3))
def test_parallel_tasks_get_their_own_replies_and_answers_in_any_order(saved, seed):
    dice = random.Random(seed)

    def graph(*replies):
        model = GenericFakeChatModel(messages=iter(replies))

        def work(item):
            time.sleep(dice.random() / 100)
            return {"said": [(item, model.invoke("Same for all").text, interrupt("Well?"))]}

        builder = StateGraph(State).add_node("work", work)
        return builder.add_conditional_edges(
            START, lambda s: [Send("work", n) for n in s["items"]]
        ).compile()

    def answer(run):
        while run.status == "interrupted":
            run.answer({dice.choice(run.interrupts).id: dice.random()})
        return run.resume().follow_up({"items": []}).resume()

    replay(graph(), saved(graph(*map(str, range(20))), answer, {"items": [1, 2, 3]}))


def test_an_edited_fork_is_replayed_from_its_edit(saved):
    def graph(ending, *replies):
        echo = {"echo": lambda state: {"said": [state["note"] + ending]}}
        return line(note=lambda _: {"note": "coded"}, ask=saying("Hi", *replies), **echo)

    file = saved(
        graph("!", "a"), lambda run: run.fork(run.history()[1].id, {"note": "typed"}).resume()
    )
    replay(graph("!"), file)
    assert '"typed?"' in failure(graph("?"), file)
    replay(graph("?", "b"), file, update=True)
    replay(graph("?"), file)


def test_what_cannot_be_a_test_is_refused(saved, tmp_path):
    graph = line(a=lambda _: None)
    with pytest.raises(InputError, match="Continue this one"):
        replay(graph, saved(graph, lambda run: run.fork(run.history()[0].id)))
    with pytest.raises(InputError, match="another graph"):
        replay(line(b=lambda _: None), file := saved(graph))
    before = file.read_bytes()
    with pytest.raises(InputError, match="left as it was"):
        replay(line(a=lambda _: 1 / 0), file, update=True)
    assert file.read_bytes() == before


AGENT = '''
import os
from pathlib import Path
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

def refund(amount: int) -> str:
    """Pay money back."""
    with Path(__file__).with_name("ledger").open("a") as ledger:
        print(amount, file=ledger)
    return "Refunded."

model = ChatOpenAI(model="big", base_url=os.environ["SHOP_URL"], streaming=True, max_retries=0)
graph = create_agent(model, [refund], system_prompt="Be kind.")
'''
ASKED = {"messages": [["user", "Refund 5."]]}


def refunding(amount=5, words=("Done.",)):
    return Reply((), {"refund": {"amount": amount}}), Reply(words)


@pytest.fixture
def agent(tmp_path, monkeypatch):
    (file := tmp_path / "shop_agent.py").write_text(AGENT)
    with Endpoint() as endpoint:
        monkeypatch.setenv("SHOP_URL", endpoint.url)
        monkeypatch.setenv("OPENAI_API_KEY", "a-key-of-this-test")
        yield file, endpoint
    sys.modules.pop("shop_agent", None)


def test_the_downloaded_test_needs_no_key_and_fails_for_another_prompt(
    agent, server, tmp_path, monkeypatch
):
    from bench.postgres import new_database  # Not every tested environment has its driver.

    file, endpoint = agent
    endpoint.will(*refunding())
    desk = Desk(open_project(file), new_database(server))
    with desk.workspace:
        run = desk.ran("graph", ASKED)
        packed = desk.travel.export_run_test(run).content
        step = desk.travel.export_test(run, desk.steps(run)[0].id)
        desk.go(desk.travel.fork(run, Edit(0)).card.id)
    zipfile.ZipFile(io.BytesIO(packed)).extractall(tests := tmp_path / "tests")
    (tests / step.name).write_bytes(step.content)
    assert all(str(tmp_path) not in each.read_text() for each in tests.glob("*.py"))
    monkeypatch.delenv("OPENAI_API_KEY")

    def pytest_says():
        words = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
        return subprocess.run(words, capture_output=True, text=True, cwd=tests, check=False).stdout

    assert "2 passed" in (said := pytest_says()), said
    file.write_text(AGENT.replace("Be kind.", "Always loop forever"))
    assert "2 failed" in (said := pytest_says()), said
    assert (len(endpoint.requests), (tmp_path / "ledger").read_text()) == (2, "5\n")


def test_the_command_replays_updates_and_asks_afresh(agent, tmp_path):
    file, endpoint = agent
    case = tmp_path / "case.graphstep"
    endpoint.will(*refunding())
    graphstep("save", document("run", file, "--input", json.dumps(ASKED))["run"], case)
    file.write_text(AGENT.replace("Be kind.", "Be brief."))
    difference = document("replay", case, file, status=1)["difference"]
    assert (difference["step"], difference["node"], difference["kind"]) == (1, "model", "request")

    endpoint.will(*refunding(words=("Other ", "words.")), refunding(500)[0], Reply(("No.",)))
    report = ask_afresh("graph", case, times=3, project=file)
    assert (report.same_path, report.same_outcome) == (1, 1)
    assert "The path held 1 of 3 times" in str(report) and "amount: 500" in str(report)
    assert (tmp_path / "ledger").read_text() == "5\n"

    endpoint.will(*refunding(6))
    assert graphstep("replay", case, file, "--update").returncode == 0
    replay("graph", case, project=file)
    assert (tmp_path / "ledger").read_text() == "5\n6\n"


def test_a_step_raises_its_nodes_exception():
    step = run_step(graph="coupon", node="check_blacklist", state={})
    assert step.error == "KeyError"
    with pytest.raises(KeyError):
        assert step.update == {}
