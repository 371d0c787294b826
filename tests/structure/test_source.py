from functools import partial
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, before_model, wrap_model_call
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.func import entrypoint, task

from graphstep.models import chat_model
from graphstep.models.tools import get_weather, refund
from graphstep.structure.source import node_source


def work(state):
    return {"log": ["worked"]}


async def work_later(state):
    return {"log": ["worked"]}


class Worker:
    def __call__(self, state):
        return {"log": ["worked"]}


@pytest.mark.parametrize(
    "node", [work, work_later, partial(work), Worker(), RunnableLambda(work).with_retry()]
)
def test_a_node_gives_its_function_and_where_that_is(chain, node):
    graph = chain(**{"a/b": chain(leaf=node).compile()}).compile()
    source = node_source(graph, "a/b/leaf")
    assert source.text.endswith('state):\n    return {"log": ["worked"]}\n')
    line = Path(source.file).read_text(encoding="utf-8").splitlines()[source.first_line - 1]
    assert line.strip() == source.text.splitlines()[0]
    assert node_source(graph, "a/b") == source


@pytest.mark.parametrize("name", ["__start__", "__end__", "nobody", "a/nobody", "typed"])
def test_where_there_is_no_code_there_is_none(chain, name):
    assert node_source(chain(a=work, typed=eval("lambda state: None")).compile(), name) is None


def test_an_agents_nodes():
    @before_model
    def count(state, runtime):
        return None

    @wrap_model_call
    def pass_on(request, handler):
        return handler(request)

    layers = [count, pass_on, PIIMiddleware("email")]
    agent = create_agent(
        chat_model(), [get_weather, refund], system_prompt="Be\nbrief.", middleware=layers
    )
    assert node_source(agent, "count.before_model").text.startswith("@before_model\ndef count(")
    assert "def after_model(" in node_source(agent, "PIIMiddleware[email].after_model").text
    tools = node_source(agent, "tools").text
    assert "def get_weather(" in tools
    assert "def refund(" in tools
    model = node_source(agent, "model").text
    for part in ("rule-based", "get_weather, refund", "Be\n# brief.", ".invoke(", "def pass_on("):
        assert part in model


def test_tasks_and_sub_agents_behind_tools(chain):
    helper = chain(leaf=work).compile()

    @tool
    def ask() -> str:
        """Ask the helper."""
        return helper.invoke({})

    @task
    def job():
        return 1

    @entrypoint()
    def main(_):
        return job().result()

    assert node_source(create_agent(chat_model(), [ask]), "tools/leaf").text.startswith("def work(")
    assert node_source(main, "main").text.startswith("@entrypoint()")
    assert node_source(main, "main/job").text.startswith("@task")
