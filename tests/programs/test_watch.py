"""`graphstep.watch()` and the app that it finds, starts or does without."""

import os
import sys
from urllib.parse import urlsplit

import psutil

import graphstep as library
from graphstep.storage.database import default_path
from graphstep.worker.programs import meeting, starting
from tests.cli.support import get, graphstep
from tests.programs.samples import shop
from tests.programs.support import copy_samples, stored

SCRIPT = """
import graphstep, shop
print(graphstep.watch().url)
shop.builder.compile().invoke({"item": "tea"})
"""


def test_it_starts_an_app_that_outlives_the_script_and_holds_none_of_its_pipes(tmp_path):
    variables = os.environ | {"BROWSER": "true", "XDG_DATA_HOME": str(tmp_path)}
    options = {"command": [sys.executable], "cwd": copy_samples(tmp_path), "env": variables}
    result = graphstep("-W", "error", "-c", SCRIPT, **options)
    [file] = (tmp_path / "graphstep" / "apps").iterdir()
    app = psutil.Process(int(file.stem.rpartition("-")[2]))
    try:
        assert result.stderr == f"graphstep: runs appear at {result.stdout}"
        assert get(urlsplit(result.stdout).port, "/runs") == 200
        assert [run.status for run in stored()] == ["finished"]
    finally:
        app.terminate()


def test_without_the_app_it_records_says_how_to_look_and_never_pauses(monkeypatch, capsys):
    monkeypatch.setattr(meeting, "is_installed", lambda: False)
    monkeypatch.setattr(starting.shutil, "which", lambda _: None)
    plain_compile = type(shop.builder).compile
    with library.watch(pause=True, breakpoints=["ship"]) as watch:
        assert shop.builder.compile().invoke({"item": "tea"})["log"][-1] == "shipped tea"
        assert watch.url is None
    assert f"run `graphstep --db {default_path()}`" in capsys.readouterr().err
    assert [run.status for run in stored()] == ["finished"]
    assert type(shop.builder).compile is plain_compile
