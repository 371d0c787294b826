"""Stacks through a real worker."""

import io
import zipfile

import pytest

from graphstep.errors import InputError, NotFoundError
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.project import gallery
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.stacks.stacks import layer, stack

REQUEST = {"messages": [{"role": "user", "content": "Refund 99 on order B123."}]}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with connect(gallery(), tmp_path_factory.mktemp("stacks") / "runs.sqlite") as client:
        yield client


def test_a_bad_stack_gives_its_problems(workspace):
    (problem,) = workspace.service(Stacks).compose(stack(layer("trimmer", keep=0)))
    assert problem.place == "layers.0.keep"
    with pytest.raises(InputError, match=r"my\.stack\.json cannot be used\. version: .*format 9"):
        workspace.service(Stacks).take_in(stack(version=9), "my.stack.json")
    with pytest.raises(NotFoundError, match="another database"):
        workspace.graph("stack:elsewhere-0123456789ab")


def test_only_the_user_turns_on_a_risky_layer(workspace):
    stacks, document = workspace.service(Stacks), stack(layer("shell"), layer("file_search"))
    taken = stacks.take_in(document, "The link")
    assert taken.turned_off == ("ShellToolMiddleware", "FilesystemFileSearchMiddleware")
    assert not {"shell", "glob_search"} & set(taken.graph.tools)
    assert {"shell", "glob_search"} < set(stacks.compose(document).graph.tools)


def test_a_custom_layers_node_shows_the_source_that_runs(workspace):
    composed = workspace.service(Stacks).compose(PRESETS["six_hooks"])
    shown = workspace.source(composed.graph.card.id, "Guard.before_model")
    line = composed.source.split("\n")[shown.first_line - 1]
    assert line.strip() == shown.text.split("\n")[0] == '@hook_config(can_jump_to=["end"])'


def test_a_download_is_a_folder_in_a_zip(workspace):
    stacks = workspace.service(Stacks)
    data = stacks.export(stacks.compose(stack(title="../My: agent")).graph.card.id)
    assert "my-agent/graph.py" in zipfile.ZipFile(io.BytesIO(data)).namelist()


def test_runs_and_saved_stacks_outlive_the_worker(tmp_path):
    document = stack(layer("timer"), title="Mine", output={"fields": [{"name": "order_id"}]})
    with connect(gallery(), tmp_path / "runs.sqlite") as workspace:
        stacks = workspace.service(Stacks)
        first = stacks.compose(document)
        stacks.save(first.graph.card.id)
        run_id = workspace.start(first.graph.card.id, REQUEST).card.id
        view = workspace.command(run_id, Command("run_to", "Timer.after_agent"), wait=60)
        assert [task.name for task in view.waiting] == ["Timer.after_agent"]
        stacks.save(stacks.compose(stack(title="Mine")).graph.card.id)

    with connect(gallery(), tmp_path / "runs.sqlite") as workspace:
        stacks = workspace.service(Stacks)
        assert workspace.command(run_id, Command("continue"), wait=60).card.status == "finished"
        assert "B123" in workspace.value(run_id, "structured_response").text
        assert stacks.open(workspace.runs()[0].graph) == first
        assert stacks.saved() == ("Mine",)
        assert stacks.open_saved("Mine").stack["layers"] == []
        stacks.delete("Mine")
        assert stacks.saved() == ()
