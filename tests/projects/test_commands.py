"""The queue of commands, as a page uses it."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from graphstep.errors import GraphstepError, InputError, NotFoundError, RunStateError
from graphstep.project.project import open_project
from graphstep.views import Breakpoint
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import finish, one_file_project, settle, until

GRAPHS = """
    import threading
    from langchain_core.language_models import FakeListChatModel

    def forever(node):
        return chain(node).add_edge(node.__name__, node.__name__).compile()

    def tick(state):
        if state.get("value"):
            await_file(state["value"])
        return {"seen": [1]}

    def talk(state):
        FakeListChatModel(responses=["hi"]).invoke("hello")

    def ask(state):
        return {"value": interrupt("name?")}

    def flaky(state):
        assert Path(state["value"]).exists()

    def pid(state):
        return {"value": os.getpid()}

    barrier = threading.Barrier(2)

    def left(state):
        barrier.wait()

    def right(state):
        barrier.wait()

    ticker, talker = forever(tick), forever(talk)
    asker, failing, who = chain(ask, pid).compile(), chain(flaky).compile(), chain(pid).compile()
    siblings = chain(left).add_node(right).add_edge(START, "right").compile()
"""
STEP, CONTINUE = Command("step"), Command("continue")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    names = ("ticker", "talker", "asker", "failing", "who", "siblings")
    root = one_file_project(tmp_path_factory.mktemp("project"), GRAPHS, *names)
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


@pytest.fixture
def gate(tmp_path):
    """A file for which `ticker` waits in each step."""
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


@pytest.fixture
def held(workspace, gate):
    """A run whose first step is under way until the gate opens."""
    run_id = workspace.start("ticker", {"value": str(gate)}).card.id
    workspace.command(run_id, STEP, wait=0)
    until(lambda: workspace.run(run_id).running)
    return run_id


def test_twenty_quick_steps_on_a_slow_node_are_twenty_steps(workspace, held, gate):
    views = [workspace.command(held, STEP, wait=0) for _ in range(19)]
    assert [view.queued for view in views] == list(range(2, 21))
    assert {view.card.status for view in views} == {"running"}
    assert len({view.version for view in views}) == 19
    gate.touch()
    view = settle(workspace, held)
    assert (view.card.steps, view.card.status, view.queued) == (20, "paused", 0)


def test_steps_from_many_threads_each_happen_once(workspace):
    run_id = workspace.start("ticker", {}).card.id
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: workspace.command(run_id, STEP, wait=0), range(60)))
    assert settle(workspace, run_id).card.steps == 60


def test_a_busy_node_and_a_waiting_call_hold_up_nothing_else(workspace, held, gate):
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(workspace.run, held, after=workspace.run(held).version, wait=60)
        assert workspace.state(held).keys
        assert finish(workspace, "who")
        assert {card.id: card.status for card in workspace.runs()}[held] == "running"
        assert not watching.done()
        gate.touch()
        assert watching.result(timeout=30).card.id == held


def test_pause_drops_what_is_queued(workspace, held, gate):
    workspace.command(held, STEP, wait=0)
    workspace.command(held, CONTINUE, wait=0)
    assert workspace.pause(held).card.status == "running"
    gate.touch()
    assert settle(workspace, held).card.steps == 1


def test_a_step_after_a_pause_is_one_more_step(workspace, held, gate):
    workspace.pause(held)
    workspace.command(held, STEP, wait=0)
    gate.touch()
    assert settle(workspace, held).card.steps == 2


def test_a_pause_straight_after_continue_is_never_missed(workspace):
    run_id = workspace.start("ticker", {}).card.id
    for _ in range(25):
        workspace.command(run_id, CONTINUE, wait=0)
        workspace.pause(run_id)
        assert not settle(workspace, run_id).reason


def test_continue_pauses_after_500_nodes_or_50_model_calls(workspace):
    ticker = workspace.command(workspace.start("ticker", {}).card.id, CONTINUE, wait=100)
    assert (ticker.card.status, ticker.card.steps) == ("paused", 500)
    assert "500" in ticker.reason
    talker = workspace.command(workspace.start("talker", {}).card.id, CONTINUE, wait=100)
    assert (talker.card.status, talker.model_calls) == ("paused", 50)


def test_play_shows_as_playing_until_paused(workspace):
    run_id = workspace.start("ticker", {}).card.id
    with pytest.raises(InputError, match="pace"):
        workspace.command(run_id, Command("play", value="fast"))
    assert workspace.command(run_id, Command("play", value=0.01), wait=0).playing
    until(lambda: workspace.run(run_id).card.steps >= 3)
    workspace.pause(run_id)
    assert not settle(workspace, run_id).playing


def test_continue_frees_a_stepped_task_that_waits_for_its_sibling(workspace):
    run_id = workspace.start("siblings", {}).card.id
    workspace.command(run_id, Command("step", "left"), wait=0)
    until(lambda: workspace.run(run_id).running)
    assert workspace.command(run_id, CONTINUE, wait=30).card.status == "finished"


def test_steps_past_a_question_or_the_end_are_dropped(workspace):
    run_id = workspace.start("asker", {}).card.id
    for _ in range(4):
        workspace.command(run_id, STEP, wait=0)
    (question,) = settle(workspace, run_id).questions
    with pytest.raises(InputError):
        workspace.command(run_id, Command("answer", value={"no such id": 1}), wait=0)
    workspace.command(run_id, Command("answer", value={question.id: "Ann"}))
    assert settle(workspace, run_id).card.status == "paused"
    for _ in range(4):
        workspace.command(run_id, STEP, wait=0)
    view = settle(workspace, run_id)
    assert (view.card.status, view.notices) == ("finished", ())


def test_a_command_that_cannot_be_carried_out_raises_even_without_a_wait(workspace):
    run_id = workspace.start("who", {}).card.id
    with pytest.raises(RunStateError):
        workspace.command(run_id, Command("follow_up", value={}), wait=0)
    workspace.command(run_id, CONTINUE, wait=30)
    with pytest.raises(InputError):
        workspace.command(run_id, Command("follow_up", value="no object"), wait=0)
    assert workspace.command(run_id, Command("follow_up", value={}), wait=30).waiting


def test_an_error_that_comes_later_is_a_notice(workspace, held, gate):
    workspace.command(held, Command("step", "nobody"), wait=0)
    gate.touch()
    assert "nobody" in settle(workspace, held).notices[0]
    assert workspace.command(held, STEP, wait=30).notices == ()


def test_a_failed_node_is_retried(workspace, gate):
    run_id = workspace.start("failing", {"value": str(gate)}).card.id
    assert workspace.command(run_id, CONTINUE, wait=30).failure.node == "flaky"
    gate.touch()
    workspace.command(run_id, Command("retry"), wait=0)
    assert workspace.command(run_id, CONTINUE, wait=30).card.status == "finished"


def test_breakpoints_are_checked_and_obeyed(workspace):
    with pytest.raises(InputError):
        workspace.check_breakpoint(Breakpoint(when="len(seen) >"))
    run_id = workspace.start("ticker", {}, breakpoints=[Breakpoint(when="len(seen) == 2")]).card.id
    assert workspace.command(run_id, CONTINUE, wait=30).card.steps == 2
    workspace.set_breakpoints(run_id, [Breakpoint(when="len(seen) == 5")])
    assert workspace.command(run_id, CONTINUE, wait=30).card.steps == 5


def test_every_question_about_a_run_is_answered(workspace):
    run_id = workspace.start("talker", {"value": "text"}).card.id
    workspace.command(run_id, STEP, wait=30)
    assert "talk" in [node.name for node in workspace.topology(run_id).nodes]
    assert [moment.index for moment in workspace.timeline(run_id, 1).moments] == [1]
    assert "value" in [key.name for key in workspace.state(run_id, 0).keys]
    assert workspace.effects(run_id)[0].step.name == "talk"
    assert workspace.conversation(run_id) is None
    assert workspace.model_call(run_id).reply.text == "hi"
    assert "def talk" in workspace.source("talker", "talk").text


def test_runs_are_renamed_and_deleted(workspace):
    before = workspace.start("who", {})
    workspace.rename(before.card.id, "Mine")
    after = workspace.run(before.card.id)
    assert (after.card.title, after.version > before.version) == ("Mine", True)
    workspace.delete(before.card.id)
    assert before.card.id not in [card.id for card in workspace.runs()]
    with pytest.raises(NotFoundError):
        workspace.run(before.card.id)


def test_idle_runs_give_up_their_threads_and_still_go_on(workspace):
    worker = psutil.Process(finish(workspace, "who"))

    def open_runs(count):
        runs = [workspace.start("ticker", {}).card.id for _ in range(count)]
        return [workspace.command(run_id, STEP, wait=30) for run_id in runs]

    first = open_runs(30)[0]
    threads = worker.num_threads()
    open_runs(40)
    until(lambda: worker.num_threads() <= threads + 10)
    later = workspace.command(first.card.id, STEP, wait=30)
    assert (later.card.steps, later.version > first.version) == (2, True)


def test_an_oversized_input_is_refused(workspace):
    with pytest.raises(InputError, match="20 MB"):
        workspace.start("who", {"value": "x" * 20_000_001})


def test_an_unexpected_exception_crosses_with_its_traceback(workspace):
    with pytest.raises(GraphstepError, match="AttributeError") as caught:
        workspace.check_breakpoint(None)
    assert "Traceback" in caught.value.details
