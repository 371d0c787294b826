import json
from pathlib import Path

import pytest

from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.cells import field_names
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import Design, Query, Variant
from graphstep.project.project import gallery, open_project
from graphstep.worker.client import connect
from tests.projects.support import until

PROJECT = Path(__file__).parent / "project"


class Desk:
    """A real worker, asked as the page asks it."""

    def __init__(self, project, db):
        self.db = db
        self.workspace = connect(project, db)
        self.service = self.workspace.service(Experiments)

    def start(self, design, text, model=None, **options):
        if isinstance(design, str):
            design = Design((Variant(design),), **options)
        graphs = [self.workspace.graph(variant.graph) for variant in design.variants]
        table = read_table("rows.csv", text.encode(), field_names(graphs))
        return self.service.start(design, table, model).id

    def report(self, experiment_id, **query):
        return self.service.report(experiment_id, Query(**query))

    def ended(self, experiment_id):
        until(lambda: self.report(experiment_id).experiment.state != "running")
        return self.report(experiment_id)

    def ran(self, *arguments, **options):
        return self.ended(self.start(*arguments, **options))

    def entries(self, report):
        lines = self.service.download(report.experiment.id, "jsonl", Query()).splitlines()
        return [json.loads(line) for line in lines]

    def restart(self):
        """A new worker, which knows only what the database does."""
        self.workspace.close()
        self.__init__(self.workspace.project, self.db)


def desk_fixture(project):
    @pytest.fixture(scope="module")
    def desk(tmp_path_factory):
        opened = Desk(project(), tmp_path_factory.mktemp("experiments") / "runs.sqlite")
        yield opened
        opened.workspace.close()

    return desk


desk = desk_fixture(lambda: open_project(PROJECT))
gallery_desk = desk_fixture(gallery)
