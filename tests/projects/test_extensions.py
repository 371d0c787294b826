"""What features plug into: services of the worker, and graphs that are in no project file."""

from typing import Protocol

import pytest

from graphstep.errors import NotFoundError, WorkerError
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.services import served_by
from tests.projects.support import finish, one_file_project

FEATURE = """
    from dataclasses import replace
    from langgraph.runtime import Runtime
    from graphstep.project import schemes
    from graphstep.project.loader import Loaded
    from graphstep.views import Example, GraphCard

    def use_key(state, runtime: Runtime):
        return {"value": len(runtime.context["api_key"])}

    keyed = chain(use_key)

    class Feature:
        def __init__(self, host):
            self.host, self.calls = host, 0

        def count(self, start, *, by=1):
            self.calls += by
            return start + self.calls

        def fork(self, run_id):
            with self.host.using(run_id) as run:
                return self.host.adopt(run.fork())

        def crash(self):
            with open("crashes", "a") as file:
                file.write("x")
            os._exit(5)

    def load_word(loader, graph_id, settings):
        card = GraphCard(graph_id, "A word", examples=(Example("", {"seen": [1]}),))
        return Loaded(card, giving(graph_id.removeprefix("word:")).compile())

    schemes.SCHEMES["word"] = "agent:load_word"
"""


@served_by("agent:Feature")
class Feature(Protocol):
    def count(self, start, *, by=1): ...
    def fork(self, run_id): ...
    def crash(self): ...


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return one_file_project(tmp_path_factory.mktemp("project"), FEATURE, "keyed")


@pytest.fixture(scope="module")
def workspace(root):
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


def test_a_service_is_built_once_and_takes_named_arguments(workspace):
    assert workspace.service(Feature).count(10) == 11
    assert workspace.service(Feature).count(10, by=2) == 13
    assert not hasattr(workspace.service(Feature), "host")


def test_an_adopted_fork_outlives_its_source_and_keeps_its_secrets(workspace):
    source = workspace.start("keyed", {}, context={"api_key": "sk-secret"}).card.id
    fork = workspace.service(Feature).fork(source)
    assert (fork.card.parent, fork.secrets_needed) == (source, ())
    workspace.delete(source)
    assert workspace.command(fork.card.id, Command("continue"), wait=60).card.status == "finished"
    assert workspace.value(fork.card.id, "value").text == "9"


def test_a_scheme_gives_graphs_to_the_worker(workspace):
    workspace.graph("keyed")
    assert workspace.graph("word:hello").card.title == "A word"
    assert finish(workspace, "word:hello") == "hello"
    with pytest.raises(NotFoundError):
        workspace.graph("other:hello")


def test_a_service_call_is_not_repeated_after_a_crash(workspace, root):
    with pytest.raises(WorkerError, match="exit code 5"):
        workspace.service(Feature).crash()
    assert workspace.graph("keyed").card.id == "keyed"
    assert (root / "crashes").read_text() == "x"
