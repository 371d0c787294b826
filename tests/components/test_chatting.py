"""A chat on a real worker: Send, what is new in a request, its cost, and the title of a fork."""

from contextlib import closing

import pytest

from components.workbench.attached import FILE_LIMIT
from graphstep.analysis.costs import Price
from graphstep.analysis.views import Edit
from graphstep.project.project import open_project
from graphstep.views import Breakpoint
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models
from tests.components.test_tabs import Bench
from tests.projects.support import write

CHAT = """
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph

USAGE = {
    "input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100,
    "input_token_details": {"priority_cache_read": 600, "cache_creation": 300},
    "output_token_details": {"reasoning": 80},
}

class Echo(BaseChatModel):
    _llm_type = property(lambda self: "echo")

    def _generate(self, messages, *args, **kwargs):
        reply = AIMessage("Heard " + messages[-1].text, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])

class State(MessagesState):
    tone: str
    api_key: str

def answer(state):
    return {"messages": [Echo().invoke([("system", "Be brief."), *state["messages"]])]}

graph = StateGraph(State).add_node(answer).add_edge(START, "answer").compile()
stray = StateGraph(State).add_node(answer).add_node("other", answer).add_edge(START, "answer")
stray = stray.add_conditional_edges("answer", lambda state: state["tone"]).compile()
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    graphs = '{"graphs": {"chat": "./chat.py:graph", "stray": "./chat.py:stray"}}'
    files = {"langgraph.json": graphs, "chat.py": CHAT}
    write(root := tmp_path_factory.mktemp("chat"), files)
    with closing(connect(open_project(root), root / "runs.sqlite")) as workspace:
        yield workspace


def after_a_turn(workspace, by="continue", breakpoints=()):
    bench = Bench(workspace, "chat")
    bench.session.breakpoints = breakpoints
    bench.do("start", **{"input.messages": "one"})
    bench.do(by)
    bench.settle()
    assert bench.session.run.card.status == "finished"
    return bench


def say(bench, text):
    bench.do("follow_up", **{"follow_up.messages": text})
    bench.settle()
    return bench.session.run.card.status


def test_send_runs_on_unless_the_user_is_stepping_or_has_a_breakpoint_there(workspace):
    assert say(after_a_turn(workspace), "two") == "finished"
    assert say(after_a_turn(workspace, "step"), "two") == "paused"
    assert say(after_a_turn(workspace, breakpoints=(Breakpoint("answer"),)), "two") == "paused"


def test_a_text_file_is_sent_as_text_and_a_large_one_is_refused(workspace):
    bench = after_a_turn(workspace)
    bench.do("attach", ["follow_up.messages", "big.png", "AAAA" * (FILE_LIMIT // 3 + 1)])
    assert "big.png is too large" in bench.session.follow_up.errors["follow_up.messages"]
    bench.do("attach", ["follow_up.messages", "notes.txt", "bWlsaw=="])
    assert say(bench, "") == "finished"
    assert workspace.model_call(bench.session.run_id).reply.text == "Heard notes.txt\n\nmilk"
    assert not bench.session.follow_up.attached


def test_a_call_knows_what_the_last_one_was_sent_also_in_a_fork(workspace):
    bench = after_a_turn(workspace)
    bench.session.open(bench.session.travel.fork(bench.session.run_id, Edit(1)))
    bench.settle()
    say(bench, "two")
    first, second = (workspace.model_call(bench.session.run_id, None, n) for n in (1, 2))
    assert (first.previous, first.repeated, second.previous, second.repeated) == (0, (), 1, (0, 1))


def test_cached_and_reasoning_tokens_are_counted_and_priced(workspace):
    bench, models = after_a_turn(workspace), workspace.service(Models)
    (model,) = models.usage(bench.session.run_id).prices

    def cost():
        return models.usage(bench.session.run_id).calls[0].cost * 1e6

    models.set_price(model, Price(2, 10))
    assert cost() == pytest.approx(2000 + 1000)
    prices = {"input": "2", "output": "10", "cached": "0", "cache_written": "3", "reasoning": "5"}
    bench.do("price", model=model, **prices)
    assert cost() == pytest.approx(100 * 2 + 300 * 3 + 20 * 10 + 80 * 5)
    assert "600 cached" in bench.html("usage") and "80 reasoning" in bench.html("model")


def test_a_fork_is_titled_by_its_change_but_never_by_a_secret(workspace):
    session = after_a_turn(workspace).session
    edit = Edit(1, {"tone": "warm", "api_key": "f81d4fae7dec11d0a765"})
    title = session.travel.fork(session.run_id, edit).card.title
    assert title == "one ↳ tone = warm, edited api_key"


def test_advice_is_not_counted_beside_checks(workspace):
    bench = Bench(workspace, "stray")
    assert 'data-tone="wait" data-check' in bench.html("checks")
    assert 'data-tone="bad" data-check' not in bench.html("checks")
    assert bench.tabs["checks"].count(bench.session) == 0
