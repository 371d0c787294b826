"""`graphstep.watch()` in a real Jupyter kernel."""

import re

import pytest
from jupyter_client.manager import start_new_kernel

from graphstep.storage.database import default_path
from graphstep.worker.api import Command
from graphstep.worker.programs.attached import programs
from graphstep.worker.workspaces import close_workspaces, outside_run
from tests.programs.support import copy_samples, stored
from tests.projects.support import until

URL = "http://127.0.0.1:1"


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    with programs.listening(default_path(), URL):
        manager, client = start_new_kernel(cwd=copy_samples(tmp_path))
        yield client
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    close_workspaces()


def outputs(kernel, cell):
    """What a cell that has been sent shows, once it has ended."""
    shown = []
    while True:
        message = kernel.get_iopub_msg(timeout=60)
        content = message["content"]
        if message["parent_header"].get("msg_id") == cell:
            assert message["msg_type"] != "error", content
            if content.get("execution_state") == "idle":
                return shown
            shown += [content["data"]] if "data" in content else []


def test_a_cells_run_shows_as_a_diagram_and_can_be_paused_from_the_app(kernel):
    outputs(kernel, kernel.execute("import graphstep, shop; w = graphstep.watch(pause=True)"))
    cell = kernel.execute("result = await shop.builder.compile().ainvoke({'item': 'tea'})")
    until(lambda: programs.activity("").waiting)
    [run] = stored()
    outside_run(run.id)[1].command(run.id, Command("continue"))

    [shown] = outputs(kernel, cell)
    link = f"{URL}/debugger?run={run.id}"
    assert f"finished · 2 steps · [Open in graphstep]({link})" in shown["text/markdown"]
    assert re.search(r"```mermaid\n.*price.*ship.*```", shown["text/markdown"], re.DOTALL)
    [again] = outputs(kernel, kernel.execute(f"w.open({run.id!r})"))
    assert again["text/markdown"] == shown["text/markdown"]
    [frame] = outputs(kernel, kernel.execute("w.workbench()"))
    assert f'<iframe src="{link}"' in frame["text/html"]

    cell = kernel.execute("w.close(); result = shop.builder.compile().invoke({'item': 'jam'})")
    assert outputs(kernel, cell) == []
    until(lambda: not programs.processes())
    assert len(stored()) == 1
