"""Graphs of every shape that the law must hold for. Each notes its side effects in `log`."""

import asyncio
import functools
import operator
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    wrap_model_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.channels import LastValue, UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from tests.versions.features import (
    LACKING,
    RAISES_HANDLED_ERRORS_AGAIN,
    DeltaChannel,
    NodeError,
    Overwrite,
    has,
    lacks,
)

AT_ONCE = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)


class Shapes(dict):
    def __missing__(self, name):
        return lacks(f"shape `{name}`") if name in ABSENT else {}[name]


SHAPES = Shapes()
ABSENT = set()
"""The shapes that this version of LangGraph or LangChain cannot build."""


@dataclass
class Case:
    graph: Any
    input: Any = field(default_factory=lambda: {"trail": []})
    config: dict = field(default_factory=dict)
    context: Any = None
    path: list | None = None
    """The completed tasks under Step, where the shape pins them."""
    is_async: bool = False
    keeps_state: bool = False
    """Its nodes remember earlier calls, so a fork of it need not end alike."""
    recipe: tuple = ()
    """A function and its arguments, which with a log make it again in another process."""


def shape(make):
    @functools.wraps(make)
    def with_recipe(log):
        return replace(make(log), recipe=(with_recipe,))

    SHAPES[make.__name__] = with_recipe
    return with_recipe


def shape_if(is_possible):
    return shape if is_possible else lambda make: ABSENT.add(make.__name__)


class State(TypedDict, total=False):
    trail: Annotated[list, operator.add]
    count: int


def visit(log, name, **update):
    def node(state):
        log.append(name)
        return {"trail": [name], **update}

    return node


def avisit(log, name):
    async def node(state):
        await asyncio.sleep(0)
        log.append(name)
        return {"trail": [name]}

    return node


def chain(*nodes, schema=State, **options):
    """A compiled line of `(name, action)` or `(name, action, node options)`."""
    builder, previous = StateGraph(schema, options.pop("context_schema", None)), START
    for name, action, *node_options in nodes:
        builder.add_node(name, action, **(node_options[0] if node_options else {}))
        builder.add_edge(previous, name)
        previous = name
    return builder.compile(**options)


def fan(*nodes, schema=State, **options):
    """The same nodes side by side, joined in `merge`."""
    builder = StateGraph(schema)
    for name, action, *node_options in nodes:
        builder.add_node(name, action, **(node_options[0] if node_options else {}))
        builder.add_edge(START, name)
    builder.add_node("merge", lambda state: {"trail": ["merge"]})
    builder.add_edge([name for name, *_ in nodes], "merge")
    return builder.compile(**options)


def line(log, *names, **options):
    return chain(*((name, visit(log, name)) for name in names), **options)


def looping(node, until, schema=State, **options):
    builder = StateGraph(schema).add_node("turn", node, **options.pop("node", {}))
    builder.add_edge(START, "turn")
    builder.add_conditional_edges("turn", lambda state: END if until(state) else "turn")
    return builder.compile(**options)


class Model(BaseChatModel):
    """Calls the first tool until `rounds` results are in the conversation."""

    rounds: int = 1
    tool_name: str = "ping"
    calls: Any = None

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[{"name": each.name} for each in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if self.calls is not None:
            self.calls.append("model")
        results = sum(message.type == "tool" for message in messages)
        call = {"name": self.tool_name, "args": {"text": "hi"}, "id": f"call{results}"}
        reply = AIMessage(
            f"saw {messages[-1].content}",
            tool_calls=[call] if results < self.rounds else [],
            usage_metadata={"input_tokens": len(messages), "output_tokens": 2, "total_tokens": 0},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def ping_tool(log):
    @tool
    def ping(text: str) -> str:
        """Echo the text."""
        log.append(f"ping {text}")
        return f"pong {text}"

    return ping


def chat(text="hello"):
    return {"messages": [{"role": "user", "content": text}]}


@shape
def sequence(log):
    return Case(line(log, "a", "b", "c"), path=["a", "b", "c"])


@shape
def no_nodes_reached(log):
    builder = StateGraph(State).add_node("a", visit(log, "a"))
    builder.add_conditional_edges(START, lambda state: END, ["a", END])
    return Case(builder.compile(), path=[])


@shape
def recursion_limit(log):
    graph = looping(visit(log, "turn"), lambda state: False)
    return Case(graph, config={"recursion_limit": 5}, path=["turn"] * 5)


@shape
def remaining_steps(log):
    class Budgeted(State):
        left: RemainingSteps

    def turn(state):
        log.append(state["left"])
        return {"trail": [state["left"]]}

    graph = looping(turn, lambda state: state["left"] <= 2, Budgeted)
    return Case(graph, config={"recursion_limit": 7})


@shape
def recursion_limit_inside_a_subgraph(log):
    inner = looping(visit(log, "turn"), lambda state: False)
    return Case(chain(("a", visit(log, "a")), ("sub", inner)), config={"recursion_limit": 4})


@shape
def uneven_join(log):
    builder = StateGraph(State)
    for name in ("a", "b1", "b2", "b3", "join"):
        builder.add_node(name, visit(log, name))
    for source, target in [(START, "a"), (START, "b1"), ("b1", "b2"), ("b2", "b3")]:
        builder.add_edge(source, target)
    builder.add_edge(["a", "b3"], "join")
    return Case(builder.compile(), path=["a", "b1", "b2", "b3", "join"])


@shape
def deferred(log):
    builder = StateGraph(State).add_node("last", visit(log, "last"), defer=True)
    for name in ("a", "b1", "b2"):
        builder.add_node(name, visit(log, name))
    for source, target in [
        (START, "a"),
        (START, "b1"),
        ("b1", "b2"),
        ("a", "last"),
        ("b2", "last"),
    ]:
        builder.add_edge(source, target)
    return Case(builder.compile(), path=["a", "b1", "b2", "last"])


def sends(action, count=4, schema=State):
    builder = StateGraph(schema).add_node("each", action)
    builder.add_conditional_edges(
        START, lambda _: [Send("each", {"count": n}) for n in range(count)]
    )
    return builder.compile()


@shape
def send(log):
    def each(state):
        log.append(state["count"])
        return {"trail": [state["count"]]}

    return Case(sends(each, 9), path=["each"] * 9)


@shape
def send_to_subgraphs(log):
    return Case(sends(line(log, "x", "y"), 3), path=["each/x", "each/y", "each"] * 3)


@shape
def send_under_max_concurrency(log):
    return Case(sends(line(log, "x", "y"), 3), config={"max_concurrency": 1})


@shape
def command(log):
    def choose(state):
        log.append("choose")
        return Command(update={"count": 1}, goto=["b", Send("c", {})])

    builder = StateGraph(State).add_node(choose).add_edge(START, "choose")
    for name in "abc":
        builder.add_node(name, visit(log, name))
    return Case(builder.compile(), path=["choose", "c", "b"])


@shape
def command_to_parent(log):
    def leave(state):
        log.append("leave")
        return Command(graph=Command.PARENT, update={"trail": ["left"]}, goto="after")

    inner = chain(("x", visit(log, "x")), ("leave", leave), ("never", visit(log, "never")))
    builder = StateGraph(State).add_node("sub", inner).add_node("after", visit(log, "after"))
    graph = builder.add_edge(START, "sub").compile()
    return Case(graph, path=["sub/x", "sub/leave", "sub", "after"])


@shape
def nested_subgraphs(log):
    middle = chain(("m", visit(log, "m")), ("inner", line(log, "x", "y")))
    graph = chain(("outer", middle), ("z", visit(log, "z")))
    path = ["outer/m", "outer/inner/x", "outer/inner/y", "outer/inner", "outer", "z"]
    return Case(graph, path=path)


@shape
def subgraph_called_twice_in_a_function(log):
    inner = line(log, "x", "y")

    def twice(state):
        first = inner.invoke({"trail": ["one"]})
        return {"trail": first["trail"] + inner.invoke({"trail": ["two"]})["trail"]}

    return Case(chain(("twice", twice)), path=["twice/x", "twice/y"] * 2 + ["twice"])


@shape
def parallel_subgraphs(log):
    graph = fan(("a", line(log, "a1", "a2")), ("b", line(log, "b1", "b2")), ("c", visit(log, "c")))
    return Case(graph, path=["a/a1", "a/a2", "a", "b/b1", "b/b2", "b", "c", "merge"])


@shape
def subgraphs_gathered_in_a_function(log):
    inner = chain(("x", avisit(log, "x")), ("y", avisit(log, "y")))

    async def both(state):
        results = await asyncio.gather(*(inner.ainvoke({"trail": [n]}) for n in range(2)))
        return {"trail": [result["trail"] for result in results]}

    return Case(chain(("both", both)), is_async=True)


@shape
def subgraph_with_no_checkpointer(log):
    graph = chain(("sub", line(log, "x", "y", "z", checkpointer=False)), ("b", visit(log, "b")))
    return Case(graph, path=["sub/x", "sub/y", "sub/z", "sub", "b"])


@shape
def subgraph_with_its_own_history(log):
    inner = line(log, "x", "y", checkpointer=True)

    def turn(state):
        return {"count": len(inner.invoke({"trail": ["in"]})["trail"])}

    return Case(looping(turn, lambda state: state["count"] > 7))


@shape
def subgraph_with_its_own_thread(log):
    inner = line(log, "x", "y")

    def call(state):
        return inner.invoke({"trail": ["in"]}, {"configurable": {"thread_id": "own"}})

    return Case(chain(("call", call)), path=["call/x", "call/y", "call"])


@shape
def subgraph_with_its_own_checkpointer(log):
    inner = line(log, "x", "y", checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "own"}}

    def call(state):
        inner.invoke({"trail": ["in"]}, config)
        return {"trail": inner.get_state(config).values["trail"]}

    return Case(chain(("call", call)), path=["call/x", "call/y", "call"], keeps_state=True)


@shape
def subgraph_on_a_thread_of_the_users(log):
    inner = line(log, "x", "y")

    def call(state, config: RunnableConfig):
        with ThreadPoolExecutor() as pool:
            unseen = pool.submit(inner.invoke, {"trail": []}).result()
            seen = pool.submit(inner.invoke, {"trail": []}, config).result()
        return {"trail": unseen["trail"] + seen["trail"]}

    return Case(chain(("call", call)), path=["call/x", "call/y", "call"], keeps_state=True)


@shape
def sync_subgraph_in_an_async_node(log):
    inner = fan(("x", visit(log, "x")), ("y", visit(log, "y")))

    async def call(state):
        return inner.invoke({"trail": []})

    return Case(chain(("call", call), ("b", visit(log, "b"))), is_async=True)


@shape
def async_subgraph_in_a_sync_node(log):
    inner = chain(("x", avisit(log, "x")), ("y", avisit(log, "y")))
    graph = chain(("call", lambda state: asyncio.run(inner.ainvoke({"trail": []}))))
    return Case(graph, path=["call/x", "call/y", "call"])


@shape
def sync_nodes_in_an_async_graph(log):
    inner = line(log, "x", "y")
    graph = fan(("a", avisit(log, "a")), ("b", lambda state: inner.invoke({"trail": []})))
    return Case(graph, is_async=True, path=["a", "b/x", "b/y", "b", "merge"])


@shape
def functional(log):
    @task
    def double(n):
        log.append(n)
        return 2 * n

    @task
    def quadruple(n):
        return double(double(n).result()).result()

    @entrypoint()
    def flow(n):
        doubled = [future.result() for future in [double(i) for i in range(n)]]
        return [*doubled, quadruple(10).result()]

    path = ["flow/double"] * 3 + ["flow/quadruple/double"] * 2 + ["flow/quadruple", "flow"]
    return Case(flow, input=3, path=path)


@shape
def functional_async(log):
    @task
    async def double(n):
        log.append(n)
        return 2 * n

    @entrypoint()
    async def flow(n):
        return await double(sum(await asyncio.gather(*map(double, range(n)))))

    return Case(flow, input=3, is_async=True, path=["flow/double"] * 4 + ["flow"])


@shape
def functional_catches_an_error(log):
    @task
    def risky():
        log.append("risky")
        raise KeyError("gone")

    @task
    def note(text):
        log.append(text)
        return text

    @entrypoint()
    def flow(_):
        try:
            return risky().result()
        except KeyError as error:
            return note(note(error.args[0]).result() + "!").result()

    return Case(flow, input=0, path=["flow/note", "flow/note", "flow"])


@shape
def functional_interrupts(log):
    @task
    def ask(what):
        return interrupt(what)

    @entrypoint()
    def flow(_):
        return [ask("one").result(), interrupt("two"), ask("three").result()]

    return Case(flow, input=0, path=["flow/ask", "flow/ask", "flow"])


@shape_if(has(Runtime, "execution_info"))
def retries(log):
    def flaky(state, runtime: Runtime):
        log.append("try")
        if runtime.execution_info.node_attempt < 3:
            raise ConnectionError("not yet")
        return {"trail": ["flaky"]}

    graph = chain(("flaky", flaky, {"retry_policy": AT_ONCE}), ("b", visit(log, "b")))
    return Case(graph, path=["flaky", "b"])


@shape
def retries_run_out(log):
    return Case(chain(("boom", failing(log), {"retry_policy": AT_ONCE})), path=[])


@shape
def cache(log):
    def slow(state):
        log.append("slow")
        return {"trail": ["slow"]}

    def settle(state):
        # LangGraph fills its cache in the background.
        while not cache._cache:
            threading.Event().wait(0.001)

    cache = InMemoryCache()
    builder = StateGraph(State).add_node(settle).add_edge(START, "slow").add_edge("slow", "settle")
    builder.add_node(slow, cache_policy=CachePolicy(key_func=lambda state: "same"))
    builder.add_conditional_edges("settle", lambda s: END if len(s["trail"]) > 2 else "slow")
    return Case(builder.compile(cache=cache), path=["slow", "settle"] * 3, keeps_state=True)


def failing(log, name="boom"):
    def node(state):
        log.append(name)
        raise ValueError(name)

    return node


def handler(log):
    def handle(state, error: NodeError):
        log.append("handle")
        return {"trail": [f"{error.node} {type(error.error).__name__} {error.error}"]}

    return handle


@shape_if("NodeError" not in LACKING)
def error_handler(log):
    graph = chain(("a", visit(log, "a")), ("boom", failing(log), {"error_handler": handler(log)}))
    return Case(graph, path=["a", "__error_handler__boom"])


@shape_if("NodeError" not in LACKING)
def error_handler_beside_other_tasks(log):
    boom = ("boom", failing(log), {"error_handler": handler(log)})
    graph = fan(("a", visit(log, "a")), boom, ("sub", line(log, "x", "y")), ("z", visit(log, "z")))
    return Case(graph, keeps_state=RAISES_HANDLED_ERRORS_AGAIN)


@shape
def failure_in_a_subgraph(log):
    return Case(
        chain(("sub", chain(("x", visit(log, "x")), ("boom", failing(log))))), path=["sub/x"]
    )


@shape
def failure_of_a_subgraph_is_caught(log):
    inner = chain(("x", visit(log, "x")), ("boom", failing(log)))

    def careful(state):
        try:
            return inner.invoke(state)
        except ValueError:
            return {"trail": ["caught"]}

    return Case(
        chain(("careful", careful), ("b", visit(log, "b"))), path=["careful/x", "careful", "b"]
    )


@shape
def failure_of_the_first_router(log):
    builder = StateGraph(State).add_node("a", visit(log, "a"))
    return Case(builder.add_conditional_edges(START, failing(log)).compile(), path=[])


@shape
def colliding_writes(log):
    return Case(fan(("a", visit(log, "a", count=1)), ("b", visit(log, "b", count=2))))


class Counted(State):
    calls: Annotated[int, UntrackedValue]


@shape
def untracked(log):
    def turn(state):
        return {"calls": state.get("calls", 0) + 1, "trail": [state.get("calls")]}

    return Case(looping(turn, lambda state: state["calls"] == 4, Counted))


@shape
def untracked_beside_other_tasks_and_in_sends(log):
    builder = StateGraph(Counted).add_node("a", lambda state: {"calls": 7})
    builder.add_node("b", visit(log, "b")).add_node("c", lambda state: {"trail": [state["calls"]]})
    builder.add_edge(START, "a").add_edge(START, "b")
    builder.add_conditional_edges("a", lambda state: [Send("c", state), Send("c", state), "c"])
    return Case(builder.compile())


@shape
def untracked_is_reset_by_an_interrupt(log):
    graph = chain(
        ("a", lambda state: {"calls": 1}),
        ("ask", lambda state: {"trail": [interrupt("go on?")]}),
        ("b", lambda state: {"trail": [state.get("calls")]}),
        schema=Counted,
    )
    return Case(graph)


@dataclass
class Audience:
    name: str


@shape
def context_and_config(log):
    def greet(state, runtime: Runtime[Audience], config: RunnableConfig):
        given = config["configurable"]
        return {"trail": [runtime.context.name, given["tone"], given["thread_id"]]}

    graph = chain(("a", visit(log, "a")), ("greet", greet), context_schema=Audience)
    config = {"configurable": {"tone": "warm", "thread_id": "mine"}}
    return Case(graph, config=config, context=Audience("class"))


class Order(BaseModel):
    trail: Annotated[list, operator.add] = []
    amount: float = 0


@shape
def pydantic_state(log):
    double = ("double", lambda order: {"amount": order.amount * 2})
    return Case(chain(double, ("again", double[1]), schema=Order), input={"amount": "10"})


def extend_in_place(left, right):
    left.extend(right)
    return left


@shape
def reducer_that_changes_in_place(log):
    class InPlace(TypedDict):
        trail: Annotated[list, extend_in_place]

    nodes = [(name, visit(log, name)) for name in "abc"]
    return Case(fan(*nodes, schema=InPlace))


def concatenate(left, writes):
    return [*left, *(item for write in writes for item in write)]


@shape_if("DeltaChannel" not in LACKING)
def delta_channel(log):
    class Delta(TypedDict):
        trail: Annotated[list, DeltaChannel(concatenate, snapshot_frequency=4)]

    def reset(state):
        return {"trail": Overwrite([len(state["trail"])])}

    nodes = [(name, visit(log, name)) for name in "abcde"]
    inner = fan(*nodes[:3], schema=Delta)
    return Case(
        chain(*nodes, ("sub", inner), ("reset", reset), ("z", visit(log, "z")), schema=Delta)
    )


@shape
def bare_pregel(log):
    nodes = {
        "one": NodeBuilder().subscribe_only("a").do(lambda text: text + "1").write_to("b"),
        "two": NodeBuilder().subscribe_only("b").do(lambda text: text + "2").write_to("c"),
    }
    graph = Pregel(
        nodes=nodes,
        channels={name: LastValue(str) for name in "abc"},
        input_channels=["a"],
        output_channels=["c"],
    )
    return Case(graph, input={"a": "go"}, path=["one", "two"])


def asking(log, name, times=1):
    def node(state):
        log.append(name)
        return {"trail": [interrupt(f"{name} {n}") for n in range(times)]}

    return node


@shape
def several_interrupts_in_a_node(log):
    return Case(chain(("ask", asking(log, "ask", 3)), ("b", visit(log, "b"))), path=["ask", "b"])


@shape
def parallel_interrupts(log):
    graph = fan(("a", visit(log, "a")), ("b", asking(log, "b")), ("c", asking(log, "c", 2)))
    return Case(graph)


@shape
def interrupt_in_a_subgraph(log):
    inner = chain(("x", visit(log, "x")), ("ask", asking(log, "ask", 2)), ("y", visit(log, "y")))
    return Case(chain(("sub", inner)), path=["sub/x", "sub/ask", "sub/y", "sub"])


@shape
def interrupts_renew_the_recursion_budget(log):
    graph = looping(asking(log, "ask"), lambda state: len(state["trail"]) == 6)
    return Case(graph, config={"recursion_limit": 3}, path=["turn"] * 6)


@shape
def compiled_breakpoints(log):
    inner = line(log, "x", "y", interrupt_after=["x"])
    graph = chain(("a", visit(log, "a")), ("sub", inner), interrupt_before=["sub"])
    return Case(graph, path=["a", "sub/x", "sub/y", "sub"])


@shape
def run_limit(log):
    limit = ModelCallLimitMiddleware(run_limit=3)
    agent = create_agent(Model(rounds=99), [ping_tool(log)], middleware=[limit])
    return Case(agent, input=chat())


@shape
def approval(log):
    layers = [HumanInTheLoopMiddleware({"ping": True})]
    return Case(create_agent(Model(rounds=2), [ping_tool(log)], middleware=layers), input=chat())


@shape_if(has(HumanInTheLoopMiddleware, "interrupt_mode"))
def approval_per_call(log):
    layers = [HumanInTheLoopMiddleware({"ping": True}, interrupt_mode="per_call")]
    return Case(create_agent(Model(), [ping_tool(log)], middleware=layers), input=chat())


@shape
def sub_agent(log):
    inner = create_agent(Model(), [ping_tool(log)])

    @tool
    def delegate(text: str) -> str:
        """Ask the other agent."""
        return inner.invoke(chat(text))["messages"][-1].content

    path = ["model", "tools/model", "tools/tools", "tools/model", "tools", "model"]
    return Case(create_agent(Model(tool_name="delegate"), [delegate]), input=chat(), path=path)


@shape
def sync_only_middleware(log):
    @wrap_model_call
    def noting(request, handler):
        log.append("wrapped")
        return handler(request)

    return Case(create_agent(Model(), [ping_tool(log)], middleware=[noting]), input=chat())


@shape
def async_only_tool(log):
    @tool
    async def ping(text: str) -> str:
        """Echo the text."""
        log.append(text)
        return text

    return Case(create_agent(Model(), [ping]), input=chat(), is_async=True)
