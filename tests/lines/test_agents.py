"""Lines in an agent's layers and tools."""

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.tools import tool

from graphstep import Breakpoint
from tests.middleware.stacks import WEATHER, AsyncOnly, build


@tool
def get_weather(city: str) -> str:
    """Get the weather for a city."""
    sky = "clear"
    return f"{city}: {sky}"


@wrap_tool_call
def audit(request, handler):
    name = request.tool_call["name"]
    result = handler(request)
    return result if name else None


IN_TOOL = Breakpoint(line=f"{__file__}:{get_weather.func.__code__.co_firstlineno + 4}")


@pytest.mark.parametrize("mode", [[], [AsyncOnly()]], ids=["sync", "async"])
def test_a_line_of_a_tool_pauses(debug, mode):
    run = debug(build(*mode, tools=[get_weather])).start(WEATHER, breakpoints=[IN_TOOL]).resume()
    assert (run.where.name, run.where.task) == ("get_weather", "tools")
    run.evaluate("sky = 'green'")
    assert "green" in run.resume().values["messages"][2].text


def test_from_a_layer_down_to_its_lines_into_the_tool_and_back(debug):
    debugger = debug(build(audit, tools=[get_weather]))
    run = debugger.start(WEATHER, breakpoints=[Breakpoint(layer="audit")]).resume()
    assert [run.step_line().where.name for _ in range(3)] == ["audit", "audit", "get_weather"]
    assert run.evaluate("name", frame=1) == "get_weather"
    assert "clear" in run.step_out().evaluate("result.text")
    assert (run.step_into().where.kind, run.where.way) == ("layer", "out")


def test_a_pause_before_a_tool_has_the_frames_of_the_layers_round_it(debug):
    debugger = debug(build(audit, tools=[get_weather]))
    run = debugger.start(WEATHER, breakpoints=[Breakpoint(tool="get_weather")]).resume()
    assert (run.where.kind, run.evaluate("name")) == ("tool", "get_weather")
