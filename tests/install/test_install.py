"""Each way of installing, in a clean environment outside the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from bench.app import chromium
from tests.cli.support import CHECKOUT, document, free_port, serving
from tests.projects.support import code, write

pytestmark = pytest.mark.timeout(400)  # the first one downloads every package

SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
PINNED = ("--constraints", CHECKOUT / "requirements.txt")


def run(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, **options)


def environment(folder, *requirements):
    """The folder of scripts of a new virtual environment, with just these packages."""
    run(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, folder / "venv")
    run(find_uv_bin(), "pip", "install", "--quiet", "--python", folder / "venv", *requirements)
    return folder / "venv" / SCRIPTS


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the checkout's files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "init", "--quiet")
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "All")
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--quiet", "--out-dir", folder, clone)  # by way of the sdist
    return next(folder.glob("*.whl"))


def assert_app_steps(words, port, cwd):
    with serving(words, port, cwd), chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{port}/debugger?graph=sequence")
        waiting = page.locator("[aria-current=step][data-node]")
        for button, node in (("Start", "classify"), ("Step", "draft")):
            page.get_by_role("button", name=button, exact=True).click()
            expect(waiting).to_have_attribute("data-node", node, timeout=60_000)


def test_the_wheel_adds_one_top_level_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tops = {Path(name).parts[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"graphstep"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_command_and_the_app(source, wheel, clone, tmp_path):
    wanted = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    command = [environment(tmp_path, wanted, *PINNED) / "graphstep"]
    result = document("run", "weather_agent", command=command, cwd=tmp_path)
    assert result["path"] == ["model", "tools", "model"]
    port = free_port()
    assert_app_steps([*command, "--port", port, "--no-browser"], port, tmp_path)


def test_an_editable_install_runs_a_users_graph(clone, tmp_path):
    command = [environment(tmp_path, "--editable", clone, *PINNED) / "graphstep"]
    write(tmp_path, {"app.py": code("graph = giving('mine')")})
    assert (
        document("run", "app.py:graph", command=command, cwd=tmp_path)["values"]["value"] == "mine"
    )
    assert document("list", command=command, cwd=tmp_path)


def test_streamlit_runs_the_app_with_only_the_requirements(clone, tmp_path):
    scripts = environment(tmp_path, "--no-deps", "--requirements", clone / "requirements.txt")
    run(find_uv_bin(), "pip", "check", "--quiet", "--python", tmp_path / "venv")
    checkout = shutil.copytree(clone, tmp_path / "checkout")
    port = free_port()
    words = [scripts / "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=1"]
    assert_app_steps(words, port, checkout)
