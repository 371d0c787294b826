"""Going back repeats no side effect that the user did not ask to repeat."""

import importlib
import sys
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, StructuredTool, tool
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt

from graphstep import Breakpoint, Debugger
from graphstep.errors import InputError


class State(MessagesState):
    plan: list
    tier: str
    paid: int


def agent(*tools):
    """Each item of `plan` is a turn, and lists its calls as (tool, arguments)."""

    def model(state):
        turn = sum(isinstance(message, AIMessage) for message in state["messages"])
        calls = state["plan"][turn] if turn < len(state["plan"]) else []
        made = [
            {"name": n, "args": a, "id": f"call-{id(state)}-{i}"} for i, (n, a) in enumerate(calls)
        ]
        return {"messages": [AIMessage("", tool_calls=made)]}

    builder = StateGraph(State).add_node(model).add_edge(START, "model").add_edge("tools", "model")
    builder.add_node("tools", ToolNode(tools, handle_tool_errors=(LookupError,)))
    builder.add_conditional_edges(
        "model", lambda s: "tools" if s["messages"][-1].tool_calls else "__end__"
    )
    return builder.compile()


@pytest.fixture
def ledger():
    return []


@pytest.fixture
def shop(ledger):
    @tool(response_format="content_and_artifact")
    def refund(amount: int):
        """Pay money back."""
        ledger.append(amount)
        get_store().put(("refunds",), str(amount), {"n": len(ledger)})
        return f"refund no. {len(ledger)}", {"rows": {(1, 2)}}

    @tool
    def balance() -> str:
        """Read the balance."""
        ledger.append("read")
        raise LookupError(f"no account at try {len(ledger)}")

    return refund, balance


@pytest.fixture
def start(tmp_path):
    opened = []

    def start(tools, *plan, **options):
        opened.append(debugger := Debugger(agent(*tools), tmp_path / "runs.sqlite"))
        return debugger.start({"plan": list(plan), "tier": "basic"}, **options).resume()

    yield start
    for debugger in opened:
        debugger.close()


def again(run, **options):
    return run.fork(run.history()[0].id, **options)


def results(run):
    found = [each for each in run.values["messages"] if isinstance(each, ToolMessage)]
    return [(each.content, each.artifact, each.status) for each in found]


PAY, READ = [("refund", {"amount": 5})], [("balance", {})]


def test_a_fork_gets_results_errors_and_store_writes_even_after_a_restart(
    start, shop, ledger, tmp_path
):
    run = start(shop, PAY, READ, PAY)
    with Debugger(agent(*shop), tmp_path / "runs.sqlite") as restarted:
        fork = again(restarted.open(run.id))
        assert "is replayed" in " ".join(fork.view().notices)
        assert fork.driver.store.get(("refunds",), "5") is None
        assert results(again(fork.resume()).resume()) == results(fork) == results(run)
        assert fork.driver.store.get(("refunds",), "5").value == {"n": 3}
        asked, answered = fork.values["messages"][:2]
        assert answered.tool_call_id == asked.tool_calls[0]["id"]
    assert ledger == [5, "read", 5]


def test_tools_run_after_the_superstep_in_which_one_really_ran(start, shop, ledger):
    run = start(shop, PAY + READ, READ)
    ledger.clear()
    fork = again(run, set={"plan": [[("refund", {"amount": 6}), *READ], READ]})
    fork.step().step()
    assert ledger == [6]
    fork.resume()
    assert ledger == [6, "read"]


def test_the_page_says_first_that_tools_are_no_longer_replayed(start, shop):
    fork = again(start(shop, PAY, READ), run_tools=["refund"]).step().step()
    assert "going on may really run `balance` again" in " ".join(fork.view().notices)


@pytest.mark.parametrize(("chosen", "ran"), [(True, [5, "read"]), (["balance"], ["read"])])
def test_tools_can_be_run_afresh(start, shop, ledger, chosen, ran):
    run = start(shop, PAY, READ)
    ledger.clear()
    again(run, run_tools=chosen).resume()
    assert ledger == ran
    with pytest.raises(InputError, match="refund"):
        again(run, run_tools=["refnud"])


def test_a_result_can_be_typed(start, shop, ledger):
    run = start(shop, PAY, breakpoints=[Breakpoint(tool="refund")])
    run.give_result("declined", error=True).resume()
    assert results(run) == [("declined", None, "error")]
    fork = again(run)
    fork.breakpoints = []
    assert (results(fork.resume()), ledger) == (results(run), [])


def test_a_command_is_replayed_unless_the_state_that_its_tool_reads_differs(start, ledger):
    @tool
    def pay(state: Annotated[dict, InjectedState], call: Annotated[str, InjectedToolCallId]):
        """Pay by tier."""
        ledger.append(state["tier"])
        said = ToolMessage("paid", tool_call_id=call)
        return Command(update={"paid": len(ledger), "messages": [*state["messages"], said]})

    run = start([pay], [("pay", {})])
    fork = again(run, set={"plan": [[("pay", {})], []]}).resume()
    assert (fork.values["paid"], len(fork.values["messages"]), ledger) == (1, 3, ["basic"])
    assert again(run, set={"tier": "gold"}).resume().values["paid"] == 2


def test_a_tool_that_asks_is_replayed_only_for_the_same_answer(start, ledger):
    @tool
    def pay() -> str:
        """Pay if allowed."""
        ledger.append(interrupt("Pay?"))
        return f"said {ledger[-1]}"

    def answered(run, answer):
        assert [each.value for each in run.interrupts] == ["Pay?"]
        return results(run.answer({run.interrupts[0].id: answer}).resume())[0][0]

    run = start([pay], [("pay", {})])
    assert answered(run, "yes") == answered(again(run).resume(), "yes") == "said yes"
    assert (answered(again(run).resume(), "no"), ledger) == ("said no", ["yes", "no"])


def test_a_tool_that_read_an_item_which_was_edited_by_hand_runs(start):
    @tool
    def recall() -> str:
        """Recall."""
        return str(getattr(get_store().get(("me",), "name"), "value", None))

    fork = again(start([recall], [("recall", {})]))
    fork.driver.store.put(("me",), "name", {"is": "Ada"})
    assert results(fork.resume())[0][0] == "{'is': 'Ada'}"


def test_a_sub_agent_is_stepped_into_and_its_own_tools_are_replayed(start, shop, ledger):
    inner = agent(*shop)

    @tool
    def delegate() -> str:
        """Ask the clerk."""
        return inner.invoke({"plan": [PAY]})["messages"][1].content

    run = start([delegate, *shop], [("delegate", {})], PAY)
    fork = again(run).resume()
    assert (fork.path, results(fork), ledger) == (run.path, results(run), [5, 5])


SOURCE = '''
from langchain_core.tools import tool
RATES = {"net": 2}
CALLS = []
def total(n):
    return n * RATES["net"]
@tool
def price(n: int) -> int:
    """Price it."""
    CALLS.append(n)
    return total(n)
'''


@pytest.mark.parametrize(
    ("old", "new", "runs"),
    [
        ("Price it.", "Say the price.", False),
        ("def total", "# A comment.\nUNUSED = 1\ndef total", False),
        ("return total(n)", "return total(n) + 1", True),
        ("n * RATES", "n + RATES", True),
        ('"net": 2', '"net": 33', True),
    ],
)
def test_a_tool_runs_when_its_code_has_changed(tmp_path, monkeypatch, old, new, runs):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(source):
        (tmp_path / "priced.py").write_text(source)
        importlib.invalidate_caches()
        module = importlib.import_module("priced")
        del sys.modules["priced"]
        return module, Debugger(agent(module.price), tmp_path / "runs.sqlite")

    with load(SOURCE)[1] as debugger:
        run = debugger.start({"plan": [[("price", {"n": 4})]]}).resume()
    module, debugger = load(SOURCE.replace(old, new))
    with debugger:
        assert again(debugger.open(run.id)).resume().status == "finished"
    assert bool(module.CALLS) == runs


def test_a_typed_result_goes_to_the_parallel_call_that_is_shown(start, shop, ledger):
    calls = [("refund", {"amount": amount}) for amount in (1, 2, 3)]
    run = start(shop, calls, breakpoints=[Breakpoint(tool="refund")])
    while run.status == "paused" and run.where.kind == "tool":
        run.give_result(run.where.detail)
    said = [text for text, _, _ in results(run.resume())]
    assert (said, ledger) == ([f'refund {{"amount": {amount}}}' for amount in (1, 2, 3)], [])


def test_an_mcp_tool_is_replayed_although_it_is_handed_a_state_that_differs(start, ledger):
    """The tool has the shape that langchain-mcp-adapters gives, with a list for its server."""

    async def call_tool(runtime: Annotated[object | None, InjectedToolArg()] = None, **arguments):
        ledger.append((arguments, runtime.state["tier"]))
        return [{"type": "text", "text": f"no. {len(ledger)}"}], {"structured_content": arguments}

    call_tool.__module__ = "langchain_mcp_adapters.tools"
    refund = StructuredTool(
        name="refund",
        args_schema={"type": "object", "properties": {"amount": {"type": "integer"}}},
        coroutine=call_tool,
        response_format="content_and_artifact",
    )
    run = start([refund], PAY)
    assert results(again(run, set={"tier": "gold"}).resume()) == results(run)
    again(run, set={"plan": [[("refund", {"amount": 6})]]}).resume()
    assert ledger == [({"amount": 5}, "basic"), ({"amount": 6}, "basic")]
