"""A retry that never fires: the run's checks and its layer trace both say why."""

import math

import pytest
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, ToolException
from langgraph.types import interrupt

from graphstep import Debugger
from graphstep.analysis.symptoms import Examiner
from graphstep.models.offline import Fault, OfflineModel
from tests.middleware.stacks import FLAKY, WEATHER, AsyncOnly, build, catch, model_retry, retry


class Forgiving(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        try:
            return handler(request)
        except TimeoutError:
            return ToolMessage("No weather today.", tool_call_id=request.tool_call["id"])

    async def awrap_tool_call(self, request, handler):
        try:
            return await handler(request)
        except TimeoutError:
            return ToolMessage("No weather today.", tool_call_id=request.tool_call["id"])


def weather(action, **settings):
    def get_weather(city: str) -> str:
        """The weather in a city."""
        return action()

    return StructuredTool.from_function(get_weather, **settings)


def complain():
    raise ToolException("The station is closed.")


MODEST = weather(complain, handle_tool_error=True)


def told(graph, tmp_path):
    """What the checks say of retries, and what the trace does."""
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        run = debugger.start(WEATHER).resume()
        found = Examiner({}).examine(run, math.inf).symptoms
        beats = [beat for passage in run.layer_trace() for beat in passage.beats]
    reasons = [beat.text.partition(", with no retry: ")[2] for beat in beats]
    return [symptom.check.message for symptom in found], list(filter(None, reasons))


@pytest.mark.parametrize("mode", [[], [AsyncOnly()]], ids=["sync", "async"])
@pytest.mark.parametrize(
    ("layers", "tool", "check", "trace"),
    [
        ([retry(tools=["refund"])], FLAKY, "`get_weather` is not among its `tools`", "`tools`"),
        ([retry(retry_on=(KeyError,))], FLAKY, "does not take TimeoutError", "`retry_on`"),
        ([catch(), retry(retry_on=lambda _: False)], FLAKY, "not take TimeoutError", "`retry_on`"),
        ([retry(), Forgiving()], FLAKY, "`Forgiving` is inside it, and had turned Time", "inside"),
        ([retry(), catch(), Forgiving()], FLAKY, "`Forgiving` is inside it", "inside"),
        ([retry()], MODEST, "the tool returned its error", "the tool returned its error"),
    ],
)
def test_the_cause_is_named(tmp_path, mode, layers, tool, check, trace):
    [message], [reason] = told(build(*mode, *layers, tools=[tool]), tmp_path)
    assert message.startswith("`ToolRetry` did not try `get_weather` again: ")
    assert check in message
    assert trace in reason


def test_a_model_retry_too(tmp_path):
    model = OfflineModel(fault=Fault("outage"))
    [message], [_] = told(build(model_retry(retry_on=(TimeoutError,)), model=model), tmp_path)
    assert message.startswith("`ModelRetry` did not try")
    assert message.endswith("its `retry_on` does not take ConnectionError.")


@pytest.mark.parametrize(
    ("layers", "tool"),
    [
        ([retry()], FLAKY),
        ([retry(max_retries=1, on_failure="error")], FLAKY),
        ([retry(max_retries=0, on_failure="error")], FLAKY),
        ([Forgiving(), retry()], FLAKY),
        ([retry(retry_on=(KeyError,)), Forgiving()], FLAKY),
        ([retry(tools=["refund"]), Forgiving()], FLAKY),
        ([retry()], weather(lambda: "Sunny.", handle_tool_error=True)),
        ([retry()], weather(lambda: interrupt("Which city?"))),
    ],
)
def test_a_retry_that_did_as_it_was_meant_to_is_let_be(tmp_path, layers, tool):
    assert told(build(*layers, tools=[tool]), tmp_path) == ([], [])
