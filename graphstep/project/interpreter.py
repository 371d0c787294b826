"""Which Python runs a project, and how to start graphstep's code on it."""

from __future__ import annotations

import ast
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graphstep.errors import LoadError, UnsupportedError
from graphstep.project.project import Project
from graphstep.project.supply import supply_variables

PYTHON_VARIABLE = "GRAPHSTEP_PYTHON"
BOOT = Path(__file__).with_name("boot.py")
_FALLBACK_VARIABLE = "GRAPHSTEP_LIBRARIES"
_OLDEST_PYTHON = [3, 11]
_PROBE_SECONDS = 30

_fit: set[str] = set()


def choose_python(given: str) -> None:
    """Take `--python`: an interpreter, its name on the PATH, or a virtual environment."""
    path = Path(given).expanduser().absolute()
    found = shutil.which(_python_in(path) if path.is_dir() else path) or shutil.which(given)
    if not given or not found:
        raise LoadError(f"--python: {given} is no Python interpreter or virtual environment.")
    # Not resolved: the link of a virtual environment leads out of it.
    os.environ[PYTHON_VARIABLE] = str(Path(found).absolute())


def replace_libraries() -> None:
    """From now on, run the user's project on graphstep's Python and libraries."""
    os.environ[_FALLBACK_VARIABLE] = "1"


def are_libraries_replaced() -> bool:
    return bool(os.environ.get(_FALLBACK_VARIABLE))


def interpreter(project: Project) -> str:
    """`--python`, else the project's own `.venv`, else ours. The gallery always has ours."""
    return sys.executable if are_libraries_replaced() else _python_of(project)


def replaced_python(project: Project) -> str:
    """The project's own Python, if ours is running it instead."""
    python = _python_of(project)
    return "" if python == interpreter(project) else python


def boot_command(python: str, module: str) -> list[str]:
    """The command that runs the `main` of one of our modules there, given `variables_for`."""
    return [python, "-P", "-u", str(BOOT), module]


def variables_for(python: str) -> dict[str, str]:
    """The environment as activating it would leave it, for the programs that a graph starts."""
    variables = os.environ | supply_variables()
    if python != sys.executable and (venv := _venv_of(python)):
        variables["VIRTUAL_ENV"] = str(venv)
        variables["PATH"] = os.pathsep.join([str(Path(python).parent), os.getenv("PATH", "")])
    return variables


def check_interpreter(python: str) -> None:
    """Raise `LoadError` if graphstep's code cannot run on this Python at all."""
    if python == sys.executable or python in _fit:
        return
    version = _ask(python, "sys", "list(sys.version_info[:2])", "-S")
    if version < _OLDEST_PYTHON:
        raise UnsupportedError(
            f"{python} is Python {version[0]}.{version[1]}, and graphstep needs 3.11 or newer."
            " Name another environment with --python."
        )
    _fit.add(python)


def packages_of(python: str) -> list[str]:
    """The folders in which a Python has its installed packages."""
    return list(_ask(python, "site", "site.getsitepackages()"))


def install_command(python: str, requirements: Sequence[str]) -> str:
    """An environment that uv made has no pip."""
    venv = _venv_of(python)
    settings = (venv / "pyvenv.cfg").read_bytes() if venv else b""
    if any(line.startswith(b"uv =") for line in settings.splitlines()):
        words = ["uv", "pip", "install", "--python", python, *requirements]
    else:
        words = [python, "-m", "pip", "install", *requirements]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if sys.platform == "win32":
        return f'"{word}"' if set(word) & set(" <>,") else word
    return shlex.quote(word)


def _ask(python: str, module: str, expression: str, *flags: str) -> Any:
    """The value of an expression there. It must work on a Python that is too old, to say so."""
    script = f"import {module}; print(''); print({expression})"
    try:
        # From its own folder, since `-c` makes the working directory importable.
        result = subprocess.run(
            [python, *flags, "-c", script],
            cwd=Path(python).parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
        return ast.literal_eval(os.fsdecode(result.stdout.splitlines()[-1]))
    except (OSError, ValueError, SyntaxError, IndexError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else "it did not answer as Python does"
        raise LoadError(
            f"{python} cannot be run ({why}). Make that environment again, or name another with"
            " --python."
        ) from None


def _python_of(project: Project) -> str:
    if project.key == "gallery":
        return sys.executable
    python = project.python or os.environ.get(PYTHON_VARIABLE) or _own_python(project.manifest.root)
    venv = _venv_of(python) if python else None
    is_ours = not python or (venv and venv.resolve() == Path(sys.prefix).resolve())
    return sys.executable if is_ours else python


def _own_python(root: Path) -> str:
    """A `.venv` further up counts if it is beside a pyproject.toml, as in a uv workspace."""
    for folder in (root, *root.parents):
        is_projects = folder == root or os.path.isfile(folder / "pyproject.toml")
        if is_projects and os.path.isdir(folder / ".venv"):
            return str(_python_in(folder / ".venv"))
        if os.path.exists(folder / ".git"):
            break
    return ""


def _python_in(venv: Path) -> Path:
    return venv / "Scripts" / "python.exe" if sys.platform == "win32" else venv / "bin" / "python"


def _venv_of(python: str) -> Path | None:
    folder = Path(python).parent.parent
    return folder if os.path.isfile(folder / "pyvenv.cfg") else None
