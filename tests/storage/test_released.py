"""What a released version stored still opens. `released/` has each format, as 0.1.0 wrote it."""

import shutil
from pathlib import Path

from graphstep.analysis.views import Edit
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.project import gallery
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel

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


def test_the_runs_of_a_run_file_go_on(tmp_path):
    with connect(gallery(), tmp_path / "runs.sqlite") as workspace:
        workspace.service(Travel).import_run((RELEASED / "1.graphstep").read_bytes())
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
