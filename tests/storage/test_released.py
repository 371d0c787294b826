"""What a released version stored still opens. `released/` has each format, as it was written."""

import datetime as dt
import shutil
from pathlib import Path

import numpy as np
import pytest

from graphstep import Debugger
from graphstep.analysis.views import Edit
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.project import gallery
from graphstep.project.run_files.importing import import_run
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel
from tests.storage import samples

RELEASED = Path(__file__).parent / "released"


def endings(workspace):
    def ending(card):
        view = workspace.command(card.id, Command("continue"), wait=60)
        return view.card.status, view.card.steps

    return {card.title: ending(card) for card in workspace.runs()}


def test_the_runs_of_a_database_go_on(tmp_path):
    with connect(gallery(), shutil.copy(RELEASED / "1.db", tmp_path)) as workspace:
        assert endings(workspace) == {
            "asks": ("interrupted", 3),
            "fork": ("interrupted", 3),
            "draft": ("finished", 2),
            "stack": ("finished", 3),
        }
        assert workspace.service(Stacks).open_saved("Mine").graph.card.title == "Mine"


@pytest.mark.parametrize("file", ["1.graphstep", "2.graphstep"])
def test_the_runs_of_a_run_file_go_on(tmp_path, file):
    with connect(gallery(), tmp_path / "runs.sqlite") as workspace:
        workspace.service(Travel).import_run((RELEASED / file).read_bytes())
        assert endings(workspace) == {"asks": ("interrupted", 3), "fork": ("interrupted", 3)}


def test_a_fork_replays_the_replies_of_a_database(tmp_path):
    with connect(gallery(), shutil.copy(RELEASED / "1.db", tmp_path)) as workspace:
        travel = workspace.service(Travel)
        run = next(card.id for card in workspace.runs() if card.title == "stack")
        workspace.command(run, Command("continue"), wait=60)
        assert travel.fork_at_model(run, 1).at_model
        for _ in ("a fork", "its fork"):
            run = travel.fork(run, Edit(0)).card.id
            calls = workspace.command(run, Command("continue"), wait=60).model_calls
            origins = [workspace.model_call(run, number=n + 1).origin for n in range(calls)]
            assert origins == ["replayed"] * 2


def test_the_runs_of_a_database_of_format_2_go_on(tmp_path):
    with connect(gallery(), shutil.copy(RELEASED / "2.db", tmp_path)) as workspace:
        assert endings(workspace) == {"asks": ("interrupted", 3), "fork": ("interrupted", 3)}


def typed_values():
    """The run `values` in `2.db` and in `2-values.graphstep` holds these."""
    row = {"n": (1, 2**70)}
    return [
        [row, row, *({"n": n} for n in range(300)), "long é " * 500, {1: {b"a"}}],
        dt.datetime(2024, 10, 27, 2, 30, tzinfo=samples.BERLIN, fold=1),
        (samples.Price(cents=2), samples.Box[int](item=1), samples.Home(pet=samples.dog(1))),
        (samples.Line(1), samples.Pair(1), samples.Home.Stage.BUILT, np.eye(2, dtype="<i4")),
    ]


def test_the_values_of_format_2_come_back(tmp_path):
    graph = samples.sequence(lambda _: {"v": typed_values()}, lambda state: {"out": state["v"]})
    with Debugger(graph, shutil.copy(RELEASED / "2.db", tmp_path)) as debugger:
        content = (RELEASED / "2-values.graphstep").read_bytes()
        import_run(debugger.resources.database, "python", content, lambda _: graph)
        outs = [debugger.open(card.id).resume().values["out"] for card in debugger.runs()]
    assert [samples.described(out) for out in outs] == [samples.described(typed_values())] * 2
    assert all(out[0][0] is out[0][1] for out in outs)
