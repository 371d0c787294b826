"""`graphstep exec` leaves a command what is its own, and records its graphs."""

import os
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.cli.support import get, graphstep
from tests.programs.support import copy_samples, executing, line_with, stored

PYTHON = sys.executable


def recorded(*words, **options):
    return graphstep("exec", "--no-app", "--", *words, **options)


def test_a_script_gives_what_it_gives_bare_and_its_runs_are_stored(tmp_path):
    options = {"cwd": copy_samples(tmp_path), "input": "tea\npiano\n"}
    bare = graphstep("shop.py", command=[PYTHON], **options)
    watched = recorded("sh", "-c", f"{PYTHON} -W error shop.py; exit 7", **options)
    assert (watched.stdout, watched.returncode) == (bare.stdout, 7)
    assert watched.stderr.count("\n") == 1
    assert [(run.graph, run.status) for run in stored()] == [
        ("shop", "finished"),
        ("shop", "interrupted"),
    ]


def test_a_process_without_langgraph_imports_nothing_more_and_keeps_its_sitecustomize(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MINE = 1\n")
    script = "import sys, sitecustomize as s; print(s.MINE, sys.path, sorted(sys.modules))"
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    bare = graphstep("-c", script, command=[PYTHON], **options).stdout
    assert bare.startswith("1 [")
    assert recorded(PYTHON, "-c", script, **options).stdout == bare


def test_pytest_is_watched_and_keeps_its_verdict(tmp_path):
    (copy_samples(tmp_path) / "test_shop.py").write_text(
        "import pytest, shop\n"
        "@pytest.mark.parametrize('item', ['tea', 'jam'])\n"
        "def test(item):\n"
        "    assert shop.builder.compile().invoke({'item': item})['log'][-1] == 'shipped tea'\n"
    )
    result = recorded(PYTHON, "-m", "pytest", "-q", "-W", "error", cwd=tmp_path)
    assert result.returncode == 1
    assert "1 failed, 1 passed" in result.stdout
    assert [run.status for run in stored()] == ["finished"] * 2


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--no-app", "--", "no-such-command"], 127, "no-such-command cannot be run"),
        (["--no-app", "--pause", "--", "true"], 2, "nothing could let a paused run go on"),
        (["--no-app", "--", "sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE, "recording into"),
        ([], 2, "Missing argument"),
    ],
)
def test_statuses(words, status, message):
    result = graphstep("exec", *words)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


COUNTING = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready", flush=True)
for patience in (30, 30, 0.5):
    print("signal" if signal.sigtimedwait([signal.SIGUSR1], patience) else "no more", flush=True)
print(sys.stdin.readline().strip(), flush=True)
sys.exit(3)
"""


def test_the_app_starts_and_stays_and_each_signal_reaches_the_command_once(tmp_path):
    words = ["--no-browser", "--port", 0, "--", PYTHON, "-c", COUNTING]
    with executing(*words, cwd=tmp_path) as process:
        link = line_with(process.stderr, "runs appear at").split()[-1]
        assert process.stdout.readline() == "ready\n"
        for send in (os.kill, os.killpg):
            send(process.pid, signal.SIGUSR1)
            assert process.stdout.readline() == "signal\n"
        print("typed", file=process.stdin, flush=True)
        assert process.stdout.read() == "no more\ntyped\n"

        line_with(process.stderr, "the command has ended")
        assert get(urlsplit(link).port, "/runs") == 200
        second = graphstep("exec", "--", "true", stdin=subprocess.DEVNULL)
        assert (second.returncode, second.stderr.split()[-1]) == (0, link)

        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 3
    assert get(urlsplit(link).port) is None
