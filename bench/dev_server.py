"""`langgraph dev`, the back end of LangGraph Studio, in a virtual environment of its own."""

from __future__ import annotations

import json
import subprocess
import sys
import time
import venv
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx
from langgraph_sdk import get_sync_client

from bench.app import ROOT, Server

_HOME = ROOT / "build" / "langgraph-dev"
_QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
}


def write_project(folder: Path) -> Path:
    """The graphs that both sides are timed on."""
    rings = ROOT / "bench" / "subjects" / "rings.py"
    graphs = {
        "guarded_agent": f"{ROOT / 'graphs' / 'guarded_agent.py'}:graph",
        "ring_8": f"{rings}:ring_8",
        "chatter": f"{rings}:chatter",
    }
    folder.mkdir()
    (folder / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    return folder


class DevServer(Server):
    """The first one installs it, on the LangGraph and LangChain that graphstep has."""

    def __init__(self, project: Path) -> None:
        super().__init__(folder=project)
        options = ["--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", str(self.port)]
        self._command = [str(_installed()), "dev", *options]
        self._environment |= _QUIET | {"PYTHONPATH": str(ROOT)}
        self._directory = project

    def client(self) -> Any:
        """Its SDK's client, once it gives a graph's JSON."""
        client = get_sync_client(url=self.url, api_key=None, timeout=600)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                client.assistants.get_graph("guarded_agent")
                return client
            time.sleep(0.02)
        raise RuntimeError(self.log.read_text(encoding="utf-8"))


def _installed() -> Path:
    scripts = _HOME / ("Scripts" if sys.platform == "win32" else "bin")
    if not (_HOME / "installed").exists():
        print(f"Installing langgraph dev into {_HOME.relative_to(ROOT)}")
        venv.create(_HOME, with_pip=True, clear=True)
        same = [f"{name}=={version(name)}" for name in ("langgraph", "langchain")]
        install = ["-m", "pip", "install", "--quiet", "langgraph-cli[inmem]", *same]
        subprocess.run([scripts / "python", *install], check=True)
        (_HOME / "installed").touch()
    return scripts / "langgraph"
