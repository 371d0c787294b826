from pathlib import Path

import pytest

from graphstep.project.project import gallery, open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel


class Desk:
    """A real worker, driven as the screens drive it."""

    def __init__(self, project, db):
        self.project, self.db = project, db
        self.workspace = connect(project, db)
        self.travel = self.workspace.service(Travel)

    def go(self, run_id, name="continue", value=None):
        return self.workspace.command(run_id, Command(name, value=value), wait=30)

    def ran(self, graph, input=None, **options):
        """The id of a run that was continued as far as it goes."""
        if input is None:
            example = self.project.card(graph).examples[0]
            input, options = example.input, {"config": example.config, "context": example.context}
        return self.go(self.workspace.start(graph, input, **options).card.id).card.id

    def answer(self, run_id, value):
        (question,) = self.workspace.run(run_id).questions
        if self.go(run_id, "answer", {question.id: value}).card.status == "paused":
            self.go(run_id)

    def shown(self, run_id, at=None):
        return {
            key.name: key.preview for key in self.workspace.state(run_id, at).keys if key.is_set
        }

    def steps(self, run_id):
        timeline = self.workspace.timeline(run_id)
        return [step for moment in timeline.moments for step in moment.steps] + [*timeline.tail]


def desk_fixture(project):
    @pytest.fixture(scope="package")
    def desk(tmp_path_factory):
        opened = Desk(project(), tmp_path_factory.mktemp("travel") / "runs.sqlite")
        yield opened
        opened.workspace.close()

    return desk


desk = desk_fixture(gallery)
shop = desk_fixture(lambda: open_project(Path(__file__).parent / "project"))
