"""Evaluating in the frames of a pause or a failure."""

import io

import pytest

from graphstep.errors import InputError, RunStateError
from tests.lines import subjects
from tests.lines.subjects import ORDER, alone, at, shop


@pytest.fixture
def run(debug):
    return debug(shop()).start(ORDER, breakpoints=[at("taxed")]).resume()


def test_it_returns_the_object_of_the_chosen_frame(run):
    assert (run.evaluate("amount"), run.evaluate("subtotal", frame=1)) == (30, 30)
    assert run.evaluate("ORDER") is ORDER
    assert run.evaluate("[amount * n for n in (1, 2)]") == [30, 60]
    with pytest.raises(InputError, match="no frame 9"):
        run.evaluate("1", frame=9)


def test_an_error_is_raised_and_leaves_the_pause_as_it_was(run):
    with pytest.raises(NameError):
        run.evaluate("subtotal")
    with pytest.raises(SyntaxError):
        run.evaluate("1 +")
    assert run.resume().values["total"] == 45


def test_an_assignment_changes_the_variable_and_other_names_last_for_the_pause(run):
    assert run.evaluate("import math; rate = math.floor(1.5)") is None
    assert run.evaluate("math.pi > rate")
    assert run.resume().values["total"] == 60
    assert not hasattr(subjects, "math")


def test_the_run_says_that_the_console_was_used(debug, run):
    assert run.view().notices == ()
    run.evaluate("rate")
    assert "console was used" in debug(shop()).open(run.resume().id).view().notices[0]


def test_it_prints_awaits_and_calls_code_that_has_a_breakpoint(run):
    output = io.StringIO()
    assert run.evaluate("print(rate); await later(with_tax(2))", output=output) == 4.5
    assert output.getvalue() == "0.5\n"
    assert run.evaluate("shop().invoke(ORDER)['total']") == 45
    assert run.resume().path == ["price", "ship"]


def test_it_runs_on_the_paused_thread(debug):
    run = debug(alone(subjects.with_connection)).start({}, breakpoints=[at("close")]).resume()
    assert run.evaluate("connection.execute('select 7').fetchone()") == (7,)


def test_a_failure_keeps_its_frames_until_a_restart(debug):
    debugger = debug(alone(subjects.failing))
    run = debugger.start(ORDER).resume()
    assert (run.evaluate("amount, by"), run.evaluate("people", frame=1)) == ((30, 0), 0)
    assert run.status == "failed"
    debugger.close()
    again = debug(alone(subjects.failing)).open(run.id)
    with pytest.raises(RunStateError, match="not stored"):
        again.evaluate("by")
    assert again.retry().evaluate("by") == 0


def test_between_tasks_there_is_no_frame(debug):
    with pytest.raises(RunStateError, match="not paused inside your code"):
        debug(shop()).start(ORDER).evaluate("1")
