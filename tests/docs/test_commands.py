"""Every command of the manual works as it is typed, and prints what the manual shows."""

import re
import urllib.request

import pytest

from bench.app import ROOT
from bench.manual import BLOCKS
from tests.docs.manual import serving, typed, words
from tests.providers import endpoint

SESSIONS = [
    pytest.param(block, id=f"{block.page}: {' '.join(words(block.commands()[0][0]))}")
    for block in BLOCKS
    if block.language in ("sh", "console")
    # These pages have tests of their own, and test_proxy.py types what has a public address.
    and block.page not in ("terminal.md", "tutorial.md")
    and "--url" not in block.text
]
SUBCOMMANDS = {file.stem for file in (ROOT / "graphstep" / "cli" / "commands").glob("*.py")}


@pytest.fixture
def model(monkeypatch):
    """Variables under which a stand-in answers, whichever endpoint a command names."""
    monkeypatch.setattr(endpoint, "MODELS", ("qwen3:8b",))
    with endpoint.Endpoint() as server:
        proxy = {"http_proxy": server.url.removesuffix("/v1"), "no_proxy": "127.0.0.1"}
        yield {"LLM_MODEL": "qwen3:8b", "LLM_BASE_URL": server.url, **proxy}


@pytest.mark.parametrize("block", SESSIONS)
def test_the_commands_of_a_block_work_in_turn(block, folder, model, request):
    log = folder / "log"
    for line, shown in block.commands():
        match command := words(line):
            case ["make", "test"]:
                pass  # It is what runs this.
            case ["make", *_]:
                opens_the_app([*command, "ARGS=--port 0"], ROOT, log, model)
            case ["graphstep", "exec", *rest]:
                opens_the_app(["graphstep", "exec", "--port", "0", *rest], folder, log, model)
            case ["graphstep", *rest] if not SUBCOMMANDS & set(rest[:1]):
                here = ["--host", "127.0.0.1"] if "--workshop" in command else []
                opens_the_app([*command, *here, "--port", "0"], folder, log, model)
            case _:
                urls = {w: request.getfixturevalue("agents") for w in command if "://" in w}
                output = typed(line, shown, folder, urls, **model)
                assert output.strip() or command[0] != "graphstep"


def opens_the_app(command, folder, log, model):
    ready = "is paused" if "--break" in command else "Ctrl+C"
    with serving(command, folder, log, ready, **model) as printed:
        link = re.findall(r"http://127\.0\.0\.1\S+", printed)[0]
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor)
        assert b"<title>graphstep</title>" in browser.open(link).read()
