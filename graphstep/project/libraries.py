"""Whether graphstep can work with the LangGraph of this process, and doing so with its own."""

from __future__ import annotations

import functools
import hashlib
import os
import site
import subprocess
import sys
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from graphstep.compat import versions
from graphstep.errors import LoadError, UnsupportedError
from graphstep.project.interpreter import (
    boot_command,
    install_command,
    packages_of,
    replaced_python,
    variables_for,
)
from graphstep.project.project import Project
from graphstep.storage.database import is_url
from graphstep.views import ON_OUR_LIBRARIES

_SELF_CHECK_SECONDS = 60
_ENGINE = Path(__file__).parents[1]


def require_langgraph() -> None:
    """Raise `UnsupportedError` unless the law holds on the LangGraph that would be imported."""
    invalidate_caches()
    found = versions.installed()
    if "langgraph" not in found:
        raise UnsupportedError(
            f"{sys.executable} has no LangGraph. Install the project there as its README says, or"
            " name another environment with --python."
        )
    if versions.is_too_old(found):
        raise UnsupportedError(
            f"This project has LangGraph {found['langgraph']}, and graphstep steps 1.0 and newer."
        )
    names = ", ".join(f"{name} {version}" for name, version in found.items())
    if not versions.are_known(found) and (fault := _self_check(names)):
        raise UnsupportedError(
            f"This project's libraries ({names}) failed graphstep's self-check, so watching a graph"
            f" might change it: {fault.splitlines()[-1]}\nA newer graphstep may know them.",
            fault,
        )


def require_driver(db: object) -> None:
    """Raise `LoadError`, with the command that mends it, if a Postgres database lacks one."""
    if not is_url(db):
        return
    needs = {
        "psycopg": "psycopg[binary]",
        "langgraph.checkpoint.postgres": "langgraph-checkpoint-postgres",
    }
    if missing := [package for module, package in needs.items() if not find_spec(module)]:
        raise LoadError(
            "A Postgres database needs its driver in the project's environment. Install it with"
            f"\n`{install_command(sys.executable, missing)}`\nOr leave out --db."
        )


def borrow_packages(project: Project) -> None:
    """On graphstep's libraries, put the project's other packages behind them."""
    if python := replaced_python(project):
        for folder in packages_of(python):
            site.addsitedir(folder)


def fallback_notice(project: Project) -> str:
    """The mark of each run on graphstep's libraries. It is blank for a project on its own."""
    if not replaced_python(project):
        return ""
    return (
        f"{ON_OUR_LIBRARIES} (LangGraph {versions.installed()['langgraph']}),"
        " not on the project's own. It may differ from a real run."
    )


@functools.cache
def _self_check(libraries: str) -> str:
    """What went wrong, if anything. A pass is kept for these versions and this graphstep."""
    ours = [file.read_bytes() for file in sorted(_ENGINE.glob("compat/*.py"))]
    key = hashlib.sha256(repr((libraries, sys.version_info[:2], ours)).encode()).hexdigest()
    passed = platformdirs.user_cache_path("graphstep") / "self-checks" / key
    if os.path.exists(passed):
        return ""
    untraced = {
        name: value
        for name, value in variables_for(sys.executable).items()
        if not name.startswith(("LANGSMITH_", "LANGCHAIN_"))
    }
    try:
        result = subprocess.run(
            boot_command(sys.executable, "graphstep.engine.self_check"),
            env=untraced,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SELF_CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not end in {_SELF_CHECK_SECONDS} seconds."
    if result.returncode:
        return result.stderr.strip() or f"it ended with the status {result.returncode}."
    with suppress(OSError):
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.write_text(libraries, encoding="utf-8")
    return ""
