"""An IDE attaches to the worker, speaking the Debug Adapter Protocol through debugpy's client."""

import os
import queue
import socket
import subprocess
import sys

import pytest
from debugpy.common import messaging

from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.debug_port import HOST, open_debug_port
from tests.projects.support import one_file_project, settle, until

GRAPHS = """
    def work(state):
        subtotal = 41
        return {"value": subtotal + 1}

    graph = chain(work).compile()
"""


class Ide:
    def __init__(self, port):
        def connection():
            try:
                return socket.create_connection((HOST, port))
            except ConnectionRefusedError:
                return None

        self.events, made = queue.SimpleQueue(), []
        until(lambda: made.append(connection()) or made[-1])
        stream = messaging.JsonIOStream.from_socket(made[-1])
        self.channel = messaging.JsonMessageChannel(stream, self)
        self.channel.start()

    def event(self, event):
        self.events.put(event)

    def wait_for(self, name):
        while (event := self.events.get(timeout=60)).event != name:
            pass
        return event.body

    def ask(self, command, **arguments):
        return self.channel.request(command, arguments)

    def attach(self, file, line):
        self.ask("initialize", adapterID="test", pathFormat="path", linesStartAt1=True)
        attached = self.channel.send_request("attach", {"justMyCode": True})
        self.wait_for("initialized")
        self.ask("setBreakpoints", source={"path": file}, breakpoints=[{"line": line}])
        self.ask("configurationDone")
        attached.wait_for_response()


@pytest.fixture
def project(tmp_path):
    return open_project(one_file_project(tmp_path, GRAPHS, "graph"))


def test_an_ide_stops_in_a_node_also_after_a_reload(project, tmp_path, monkeypatch):
    with socket.create_server((HOST, 0)) as trial:
        port = trial.getsockname()[1]
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert f"{HOST}:{port}" in open_debug_port(project, port)
    with connect(project, tmp_path / "runs.sqlite") as workspace:
        for is_reloaded in (False, True):
            if is_reloaded:
                workspace.reload(force=True)
            source, ide = workspace.source("graph", "work"), Ide(port)
            ide.attach(source.file, source.first_line + 2)
            run_id = workspace.start("graph", {}).card.id
            workspace.command(run_id, Command("step"))
            thread = ide.wait_for("stopped")["threadId"]
            frame = ide.ask("stackTrace", threadId=thread)["stackFrames"][0]
            assert ide.ask("evaluate", expression="subtotal", frameId=frame["id"])["result"] == "41"
            view = workspace.run(run_id)
            assert (view.running, view.notices) == (("work",), ())
            ide.ask("continue", threadId=thread)
            assert settle(workspace, run_id).card.status == "finished"
            ide.ask("disconnect")
            ide.channel.close()


def test_the_command_refuses_a_port_that_is_taken(project):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        command = ["-m", "graphstep", str(project.file), "--no-browser", f"--debug-port={port}"]
        ended = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "Choose another with --debug-port" in ended.stderr
