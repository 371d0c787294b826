import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
)

from graphstep.models.offline import Fault, OfflineModel, failing
from graphstep.models.tools import get_weather

QUESTION = {"messages": ["weather in Paris and London"]}
ANSWER = "It is 13°C and overcast in Paris. It is 11°C and rainy in London."


def retrying(where, retries):
    fault = Fault("timeout", times=2)
    options = {"max_retries": retries, "initial_delay": 0, "on_failure": "error"}
    if where == "model":
        layer = ModelRetryMiddleware(**options)
        return create_agent(OfflineModel(fault=fault), [get_weather], middleware=[layer])
    layer = ToolRetryMiddleware(**options)
    return create_agent(OfflineModel(), [failing(get_weather, fault)], middleware=[layer])


@pytest.mark.parametrize("where", ["model", "tool"])
def test_tries_are_counted_for_each_call_and_never_across_runs(where):
    enough, too_few = retrying(where, 2), retrying(where, 1)
    for _ in range(3):
        with pytest.raises(TimeoutError, match="simulated"):
            too_few.invoke(QUESTION)
        assert enough.invoke(QUESTION)["messages"][-1].text == ANSWER
    assert asyncio.run(enough.ainvoke(QUESTION))["messages"][-1].text == ANSWER


def test_an_outage_lasts_until_a_fallback_takes_over():
    down = OfflineModel(fault=Fault("outage"))
    with pytest.raises(ConnectionError):
        down.with_retry(wait_exponential_jitter=False).invoke("hello")
    agent = create_agent(down, [get_weather], middleware=[ModelFallbackMiddleware(OfflineModel())])
    assert agent.invoke(QUESTION)["messages"][-1].text == ANSWER


@pytest.mark.parametrize("arguments", [("flood",), ("outage", -1)])
def test_a_fault_that_makes_no_sense_is_refused(arguments):
    with pytest.raises(ValueError, match="A fault"):
        Fault(*arguments)
