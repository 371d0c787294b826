"""The real app in a process of its own, and a browser for it. The browser tests use both too."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

ROOT = Path(__file__).parents[1]
SCREEN: ViewportSize = {"width": 1366, "height": 768}


class Server:
    """A Python command that serves on a free port of this machine, which `{port}` stands for."""

    def __init__(self, *arguments: str, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as trial:
            self.port = trial.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"
        self._command = [sys.executable, *(a.replace("{port}", str(self.port)) for a in arguments)]
        self._directory = ROOT
        self._environment = os.environ | {
            "GRAPHSTEP_DB": str(folder / "runs.sqlite"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self._directory, env=self._environment, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
                return
            time.sleep(0.02)
        self._process.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text(encoding='utf-8')}")

    def processes(self) -> list[psutil.Process]:
        """The server, then its workers."""
        server = psutil.Process(self._process.pid)
        return [server, *server.children(recursive=True)]

    def stop(self) -> None:
        processes = self.processes()
        self._process.terminate()
        for process in psutil.wait_procs(processes, timeout=10)[1]:
            process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Workshop(Server):
    """`graphstep --workshop`, on this machine only, with the codes that it prints."""

    def __init__(self, *options: object, folder: Path) -> None:
        command = ("-m", "graphstep", "--workshop", "--host", "127.0.0.1", "--no-browser")
        super().__init__(*command, "--port", "{port}", *map(str, options), folder=folder)

    def start(self) -> None:
        self.log.write_text("", encoding="utf-8")
        super().start()
        deadline = time.monotonic() + 60
        while "Ctrl+C" not in self.printed and time.monotonic() < deadline:
            time.sleep(0.02)
        self.code: str = re.findall(r"\?code=(\S+)", self.printed)[0]
        self.teachers_key: str = re.findall(r"\?teacher=(\S+)", self.printed)[0]

    @property
    def printed(self) -> str:
        return self.log.read_text(encoding="utf-8")


def graphstep(folder: Path, project: Path | None = None) -> Server:
    """The app as the `graphstep` command starts it, with its database in `folder`."""
    own = [str(project)] if project else []
    return Server("-m", "graphstep", *own, "--port", "{port}", "--no-browser", folder=folder)


def streamlit(script: str | Path, folder: Path) -> Server:
    """A script under a plain `streamlit run`, with the app's Streamlit settings."""
    options = ("--server.port={port}", "--server.headless=true")
    return Server("-m", "streamlit", "run", str(script), *options, folder=folder)


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's Chromium, or else the one from `playwright install chromium`."""
    installed = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed)
        yield browser
        browser.close()


def open_graph(page: Page, app: Server, graph: str) -> None:
    page.goto(f"{app.url}/debugger?graph={graph}")
    page.wait_for_selector(".stApp [data-node]")


def press(page: Page, button: str, *, until: str) -> None:
    """Click a button of the workbench, and wait for some words of the status line."""
    page.get_by_role("button", name=button, exact=True).click()
    page.get_by_role("status").filter(has_text=until).wait_for()
