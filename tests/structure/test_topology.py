import runpy
from enum import StrEnum
from functools import partial, wraps
from types import SimpleNamespace
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, wrap_model_call, wrap_tool_call
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.channels import EphemeralValue, LastValue
from langgraph.func import entrypoint, task
from langgraph.graph import END, START
from langgraph.prebuilt import ToolNode
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import Command, Send

from graphstep.models import chat_model
from graphstep.models.tools import get_weather
from graphstep.structure.merge import merge
from graphstep.structure.topology import topology
from graphstep.views import Edge, Node


def noop(state):
    return {}


def read(graph):
    found = topology(graph.compile() if hasattr(graph, "compile") else graph)
    return SimpleNamespace(
        nodes={node.name: node for node in found.nodes},
        edges={(edge.source, edge.target): edge for edge in found.edges},
        unknown={node.name for node in found.nodes if node.unknown_route},
        after=lambda name: {edge.target for edge in found.edges if edge.source == name},
    )


def with_targets(builder):
    return builder.add_node("x", noop).add_node("y", noop)


@pytest.mark.parametrize("length", [300, 3000])
def test_a_long_chain_keeps_every_edge(chain, length):
    found = read(chain(**{f"n{n}": noop for n in range(length)}))
    assert (len(found.nodes), len(found.edges)) == (length + 2, length + 1)


def test_joins_and_deferred_nodes_are_marked(chain):
    builder = chain(a=noop, b=noop).add_node("c", noop, defer=True).add_edge(["a", "b"], "c")
    found = read(builder)
    assert {pair for pair, e in found.edges.items() if e.kind == "join"} == {("a", "c"), ("b", "c")}
    assert [name for name, node in found.nodes.items() if node.deferred] == ["c"]


def test_labels_to_one_target_share_an_edge(chain):
    routes = {"x": "x", "big": "y", True: "y", END: END}
    found = read(with_targets(chain(a=noop)).add_conditional_edges("a", noop, routes))
    assert [edge for edge in found.edges.values() if edge.source == "a"] == [
        Edge("a", "x", True),
        Edge("a", "y", True, "big, True"),
        Edge("a", END, True),
    ]


def test_an_edge_that_is_always_taken_is_not_conditional(chain):
    found = read(chain(a=noop, b=noop).add_conditional_edges("a", noop, ["b", END]))
    assert not found.edges["a", "b"].conditional


class Target(StrEnum):
    X = "x"
    Y = "y"


def returning(annotation):
    def function(state):
        raise AssertionError("reading a graph must run nothing")

    function.__annotations__ = {"return": annotation}
    return function


@pytest.mark.parametrize(
    "annotation",
    [Literal["x", "y"], list[Literal["x", "y"]], Literal["x"] | list[Literal["y"]], Target],
)
def test_a_routers_annotation_names_its_targets(chain, annotation):
    found = read(with_targets(chain(a=noop)).add_conditional_edges("a", returning(annotation)))
    assert (found.after("a"), found.unknown) == ({"x", "y"}, set())


@pytest.mark.parametrize("router", [noop, returning(str), returning(list[Send])])
@pytest.mark.parametrize("source", ["a", START])
def test_a_router_that_names_nothing_is_unknown(chain, router, source):
    found = read(with_targets(chain(a=noop)).add_conditional_edges(source, router))
    assert found.unknown == {source}
    assert found.after(source) <= {"a"}


@pytest.mark.parametrize(
    ("node", "targets"),
    [
        (returning(Command[Literal["x", "y"]]), {"x", "y"}),
        (returning(list[Command[Literal["x"]]]), {"x"}),
        (returning(Command[Literal["x"]] | Command[Literal["y"]]), {"x", "y"}),
        (returning(Command[Literal["x"]] | dict), {"x", END}),
        (partial(returning(Command[Literal["x"]])), {"x"}),
    ],
)
def test_a_commands_annotation_names_its_targets(chain, node, targets):
    found = read(with_targets(chain(a=node)))
    assert (found.after("a"), found.unknown) == (targets, set())


def test_destinations_give_edges_and_labels(chain):
    builder = with_targets(chain(a=noop)).add_node("b", jumps, destinations={"x": "why", "y": "y"})
    found = read(builder)
    assert [found.edges["b", target].label for target in sorted(found.after("b"))] == ["why", ""]
    assert not found.unknown


def jumps(state):
    return Command(goto="x")


def imports_late(state):
    from langgraph import types

    return types.Command(goto="x")


def decorated(function):
    @wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Jumper:
    def __call__(self, state):
        return self.choose()

    def choose(self):
        return Command(goto="x")


@tool
def hand_over() -> Command:
    """Hand over."""
    return Command(goto="x", graph=Command.PARENT)


READY = Command(goto="x")
BY_KIND = {"stay": noop, "go": jumps}
JUMPERS = [
    jumps,
    imports_late,
    decorated(jumps),
    partial(jumps),
    Jumper(),
    RunnableLambda(noop) | RunnableLambda(jumps),
    ToolNode([get_weather, hand_over]),
    returning(Command),
    returning("Command[NotImported]"),
    lambda state: jumps(state),
    lambda state: Send("x", {}),
    lambda state: READY,
    lambda state: BY_KIND[state["kind"]](state),
]


@pytest.mark.parametrize("node", JUMPERS)
def test_no_end_is_invented_for_a_node_that_may_jump(chain, node):
    found = read(with_targets(chain(a=node)))
    assert (found.after("a"), found.unknown) == (set(), {"a"})


def only_updates(state) -> Command:
    return Command(update={"log": [1]})


@pytest.mark.parametrize("node", [noop, only_updates, ToolNode([get_weather])])
def test_a_node_with_no_way_out_ends(chain, node):
    found = read(chain(a=node))
    assert (found.after("a"), found.unknown) == ({END}, set())


def test_an_error_handler_hangs_off_its_node(chain):
    found = read(chain(a=noop).add_node("b", noop, error_handler=noop).add_edge("b", "a"))
    assert found.nodes["__error_handler__b"].kind == "handler"
    assert found.edges["b", "__error_handler__b"].kind == "error"
    assert found.after("__error_handler__b") == {END}


def test_a_default_error_handler_serves_every_node(chain):
    found = read(chain(a=noop, b=noop).set_node_defaults(error_handler=noop))
    assert {e.source for e in found.edges.values() if e.kind == "error"} == {"a", "b"}


def test_what_is_added_after_compiling_is_not_drawn(chain):
    builder = chain(a=noop, b=noop)
    graph = builder.compile()
    before = topology(graph)
    builder.add_node("c", noop).add_edge("b", "c").add_edge("b", "a").add_edge("a", END)
    builder.add_conditional_edges("b", noop, ["a"])
    assert {e for e in topology(graph).edges if e.target != END} == set(before.edges[:2])


def calls_in_a_method(inner):
    class Service:
        def __init__(self):
            self.graph = inner

        @property
        def trap(self):
            raise AssertionError("reading a graph must run nothing")

        def run(self, state):
            return self.trap or self.graph.invoke(state)

    return Service().run


@pytest.mark.parametrize("checkpointer", [None, False])
@pytest.mark.parametrize(
    "use",
    [
        lambda inner: inner,
        lambda inner: inner.with_retry(),
        lambda inner: RunnableLambda(noop) | inner,
        lambda inner: lambda state: inner.invoke(state),
        lambda inner: lambda state, graph=inner: graph.invoke(state),
        lambda inner: partial(lambda state, graph: graph.invoke(state), graph=inner),
        calls_in_a_method,
    ],
)
def test_a_subgraph_is_found_however_it_is_called(chain, use, checkpointer):
    middle = chain(inner=use(chain(leaf=noop).compile(checkpointer=checkpointer))).compile()
    found = read(chain(outer=middle))
    assert found.nodes["outer/inner"] == Node("outer/inner", "inner", "outer", "subgraph")
    assert found.after("outer/inner/__start__") == {"outer/inner/leaf"}
    assert found.after("outer/inner/leaf") == {"outer/inner/__end__"}
    assert found.after("outer") == {END}


def test_a_graph_that_is_only_asked_about_is_no_subgraph(chain):
    other = chain(leaf=noop).compile()
    assert list(read(chain(a=lambda state: other.get_state({}))).nodes) == [START, "a", END]


def test_a_graph_that_calls_itself_is_drawn_once(chain):
    graph = chain(a=lambda state: graph.invoke(state)).compile()
    assert list(read(graph.with_config(tags=["copy"])).nodes) == [START, "a", END]


def test_a_command_to_the_parent_leaves_both_routes_unknown(chain):
    inner = chain(leave=lambda state: Command(goto="x", graph=Command.PARENT)).compile()
    found = read(with_targets(chain(outer=inner)))
    assert found.unknown == {"outer", "outer/leave"}
    assert found.after("outer") == found.after("outer/leave") == set()


def test_a_hand_off_tool_redirects_the_graph_round_its_agent(chain):
    found = read(with_targets(chain(agent=create_agent(chat_model(), [hand_over]))))
    assert found.unknown == {"agent", "agent/tools"}


def test_tasks_are_drawn_inside_their_caller():
    @task(name="renamed")
    def inner(number):
        return inner(number - 1).result() if number else 0

    @task
    def outer(number):
        return inner(number).result()

    @entrypoint()
    def main(number):
        return outer(number).result()

    found = read(main)
    assert list(found.edges) == [(START, "main"), ("main", END)]
    tasks = {name: node.parent for name, node in found.nodes.items() if node.kind == "task"}
    assert tasks == {"main/outer": "main", "main/outer/renamed": "main/outer"}


def test_a_bare_pregel_is_read_from_its_channels():
    graph = Pregel(
        nodes={
            "first": NodeBuilder().subscribe_only("a").do(noop).write_to("b"),
            "second": NodeBuilder().subscribe_only("b").do(noop).write_to("c"),
        },
        channels={"a": EphemeralValue(str), "b": LastValue(str), "c": LastValue(str)},
        input_channels=["a"],
        output_channels=["c"],
    )
    assert list(read(graph).edges) == [(START, "first"), ("first", "second"), ("second", END)]


def test_pii_alone_gives_six_nodes_and_eight_edges():
    found = read(create_agent(chat_model(), [get_weather], middleware=[PIIMiddleware("email")]))
    assert (len(found.nodes), len(found.edges), found.unknown) == (6, 8, set())


LIBRARY = """
from langgraph.types import Command

def rewrite(request, handler):
    result = handler(request)
    return Command(update=result.update, goto=result.goto)
"""


def test_a_librarys_middleware_that_copies_a_goto_adds_no_route(tmp_path):
    library = tmp_path / "site-packages" / "library.py"
    library.parent.mkdir()
    library.write_text(LIBRARY)
    rewrite = runpy.run_path(str(library))["rewrite"]
    layers = [wrap_tool_call(rewrite), wrap_model_call(lambda request, handler: jumps(request))]
    assert not read(create_agent(chat_model(), [get_weather], middleware=layers)).unknown
    assert read(create_agent(chat_model(), [hand_over], middleware=layers)).unknown == {"tools"}


def test_a_sub_agent_behind_a_tool_appears_once_a_run_shows_it():
    helper = create_agent(chat_model())

    @tool
    def ask(question: str) -> str:
        """Ask the helper."""
        return helper.invoke({"messages": [question]})["messages"][-1].text

    before = topology(create_agent(chat_model(), [ask]))
    assert len(before.nodes) == 4
    shown = {"subgraphs": {"tools": topology(helper)}, "edges": [("tools", END), (START, "model")]}
    after = merge(before, **shown)
    assert [node.name for node in after.nodes[:4]] == [node.name for node in before.nodes]
    assert Node("tools/model", "model", "tools") in after.nodes
    assert Node("tools", "tools", kind="subgraph") in after.nodes
    assert [(e.source, e.target) for e in after.edges if e.kind == "seen"] == [("tools", END)]
    assert merge(after, **shown) == after
