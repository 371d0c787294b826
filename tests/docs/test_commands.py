"""Every command of the manual works as it is typed, and prints what the manual shows."""

import re
import subprocess
import urllib.request

import pytest

from tests.docs.manual import BLOCKS, ROOT, serving, variables, words
from tests.providers import endpoint

COMMANDS = [
    pytest.param(words(line), shown, id=f"{block.page}: {' '.join(words(line))}")
    for block in BLOCKS
    if block.language in ("sh", "console") and block.page != "terminal.md"  # It has its own test.
    for line, shown in block.commands()
    # `make test` is what runs this, and test_proxy.py types those with a public address.
    if words(line) != ["make", "test"] and "--url" not in line
]
SUBCOMMANDS = {file.stem for file in (ROOT / "graphstep" / "cli" / "commands").glob("*.py")}


@pytest.fixture
def model(monkeypatch):
    """Variables under which a stand-in answers, whichever endpoint a command names."""
    monkeypatch.setattr(endpoint, "MODELS", ("qwen3:8b",))
    with endpoint.Endpoint() as server:
        proxy = {"http_proxy": server.url.removesuffix("/v1"), "no_proxy": "127.0.0.1"}
        yield {"LLM_MODEL": "qwen3:8b", "LLM_BASE_URL": server.url, **proxy}


@pytest.mark.parametrize(("command", "shown"), COMMANDS)
def test_a_command_works(command, shown, folder, model, request):
    if command[0] == "make":
        opens_the_app([*command, "ARGS=--port 0"], ROOT, folder / "log", model)
    elif command[1:2] == ["exec"]:
        opens_the_app([*command[:2], "--port", "0", *command[2:]], folder, folder / "log", model)
    elif not SUBCOMMANDS & set(command[1:2]):
        here = ["--host", "127.0.0.1"] if "--workshop" in command else []
        opens_the_app([*command, *here, "--port", "0"], folder, folder / "log", model)
    else:
        command = [request.getfixturevalue("agents") if "://" in w else w for w in command]
        options = {"cwd": folder, "env": variables(**model), "capture_output": True}
        done = subprocess.run(command, **options, encoding="utf-8", check=False)
        assert done.returncode == int("Does not hold" in "".join(shown)), done.stderr
        assert done.stdout.strip()
        assert [line for line in shown if line not in done.stdout] == []


def opens_the_app(command, folder, log, model):
    with serving(command, folder, log, **model) as printed:
        link = re.findall(r"http://127\.0\.0\.1\S+", printed)[0]
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor)
        assert b"<title>graphstep</title>" in browser.open(link).read()
