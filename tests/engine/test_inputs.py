"""What an invocation is given besides its input, and inputs that are commands."""

import contextvars

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Send, interrupt

from graphstep import Debugger, InputError
from tests.engine.shapes import chain, line

EMPTY = {"trail": []}
user = contextvars.ContextVar("user", default="nobody")


def as_user(name, action):
    context = contextvars.copy_context()
    context.run(user.set, name)
    return context.run(action)


def test_each_invocation_sees_its_callers_context_variables_and_a_fork_its_sources(debug):
    def ask(state):
        answer = interrupt("Go on?")
        assert user.get() != "bob"
        return {"trail": [f"{answer} {user.get()}"]}

    graph = chain(("a", lambda state: {"trail": [user.get()]}), ("ask", ask))
    run = as_user("ann", lambda: debug(graph).start(EMPTY)).resume()
    assert as_user("bob", lambda: run.answer({run.interrupts[0].id: "yes"})).status == "failed"
    as_user("cy", run.retry).resume()
    second_turn = len(run.history())
    as_user("di", lambda: run.follow_up(EMPTY)).resume()
    run.answer({run.interrupts[0].id: "ok"}).resume()
    assert run.values["trail"] == ["ann", "yes cy", "di", "ok nobody"]
    for at, name in [(0, "ann"), (second_turn, "di")]:
        fork = run.fork(snapshot_id=run.history()[at].id)
        assert fork.step().values["trail"][-1] == name


COMMANDS = [
    Command(update={"trail": ["given"]}),
    Command(goto="b"),
    Command(update={"trail": ["given"], "count": 3}, goto="b"),
    Command(goto=[Send("b", {"count": 1}), Send("c", {"count": 2})]),
]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("follows", [False, True])
def test_a_command_is_taken_as_a_plain_run_takes_it(db, command, follows):
    def graph(**options):
        def node(name):
            return lambda state, config: {
                "trail": [f"{name}{config['metadata']['langgraph_step']}"]
            }

        return chain(*((name, node(name)) for name in "abc"), **options)

    plain, thread = graph(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "t"}}
    if follows:
        plain.invoke(EMPTY, thread)
    expected = plain.invoke(command, thread)
    with Debugger(graph(), db) as debugger:
        run = (
            debugger.start(EMPTY).resume().follow_up(command)
            if follows
            else debugger.start(command)
        )
        begun = run.history()[-1]
        assert run.fork().resume().values == expected
        assert (begun.values, list(begun.next)) == (run.values, run.next)
        assert run.resume().values == expected
    with Debugger(graph(), db) as debugger:
        assert debugger.open(run.id).values == expected


def test_a_command_that_resumes_nothing_is_refused(debug):
    debugger = debug(line([], "a"))
    with pytest.raises(InputError, match="answer"):
        debugger.start(Command(resume="yes"))
    assert debugger.runs() == ()
