"""Which Python runs a project, and whether it has what graphstep needs there."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from graphstep.errors import LoadError
from graphstep.projects.project import Project
from graphstep.storage.database import is_url

PYTHON_VARIABLE = "GRAPHSTEP_PYTHON"
BOOT = Path(__file__).with_name("boot.py")

NEEDS = (
    "anyio>=4,<5",
    "click>=8.2,<9",
    "langchain>=1.7.1,<1.8",
    "langgraph>=1.3.6,<1.4",
    "langgraph-checkpoint-sqlite>=3.2,<3.3",
    "platformdirs>=4,<5",
    "pydantic>=2.12,<3",
    "python-dotenv>=1,<2",
    "simpleeval>=1.0.8,<2",
)
"""What the worker and the command line import, as pyproject.toml has it."""
POSTGRES_NEEDS = ("langgraph-checkpoint-postgres>=3.3,<4", "psycopg[binary]>=3.2,<4")

_OLDEST_PYTHON = [3, 11]
_PROBE_SECONDS = 30
# It must run on a Python that is too old, to be able to say so.
_PROBE = """
import json, sys
found = {}
if sys.version_info >= (3, 8):
    from importlib import metadata
    for name in sys.argv[1:]:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            pass
print("\\n" + json.dumps([list(sys.version_info[:2]), found]))
"""

_fit: set[tuple[str, tuple[str, ...]]] = set()


def choose_python(given: str) -> None:
    """Take `--python`: an interpreter, its name on the PATH, or a virtual environment."""
    path = Path(given).expanduser().absolute()
    found = shutil.which(_python_in(path) if path.is_dir() else path) or shutil.which(given)
    if not given or not found:
        raise LoadError(f"--python: {given} is no Python interpreter or virtual environment.")
    # Not resolved: the link of a virtual environment leads out of it.
    os.environ[PYTHON_VARIABLE] = str(Path(found).absolute())


def interpreter(project: Project) -> str:
    """`--python`, else the project's own `.venv`, else ours. The gallery always has ours."""
    if project.key == "gallery":
        return sys.executable
    python = os.environ.get(PYTHON_VARIABLE) or _own_python(project.manifest.root)
    venv = _venv_of(python) if python else None
    is_ours = not python or (venv and venv.resolve() == Path(sys.prefix).resolve())
    return sys.executable if is_ours else python


def variables_for(python: str) -> dict[str, str]:
    """The environment as activating it would leave it, for the programs that a graph starts."""
    variables = dict(os.environ)
    if python != sys.executable and (venv := _venv_of(python)):
        variables["VIRTUAL_ENV"] = str(venv)
        variables["PATH"] = os.pathsep.join([str(Path(python).parent), os.getenv("PATH", "")])
    return variables


def check_interpreter(python: str, db: object = None) -> None:
    """Raise `LoadError`, with the command that mends it, if graphstep cannot work there."""
    texts = NEEDS + POSTGRES_NEEDS if is_url(db) else NEEDS
    if python == sys.executable or (python, texts) in _fit:
        return
    from packaging.requirements import Requirement

    needs = {text: Requirement(text) for text in texts}
    version, installed = _probe(python, [need.name for need in needs.values()])
    if version < _OLDEST_PYTHON:
        raise LoadError(
            f"{python} is Python {version[0]}.{version[1]}, and graphstep needs 3.11 or newer."
            " Make the environment again, as with `uv venv --python 3.12`, or name another"
            " with --python."
        )
    unmet = {
        text: need.name
        for text, need in needs.items()
        if not need.specifier.contains(installed.get(need.name, "0"), prereleases=True)
    }
    if unmet:
        names = unmet.values()
        faults = [f"{n} {installed[n]} is not supported" for n in names if n in installed]
        if missing := [name for name in names if name not in installed]:
            faults.append(f"it lacks {', '.join(missing)}")
        raise LoadError(
            f"graphstep cannot run this project on {python}: {'; '.join(faults)}."
            f" To mend that, run\n`{install_command(python, list(unmet))}`\n"
            "Or name another environment with --python."
        )
    _fit.add((python, texts))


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


def _probe(python: str, names: list[str]) -> tuple[list[int], dict[str, str]]:
    try:
        # From its own folder, since `-c` makes the working directory importable.
        result = subprocess.run(
            [python, "-c", _PROBE, *names],
            cwd=Path(python).parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
        version, installed = json.loads(result.stdout.splitlines()[-1])
    except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else "it did not answer as Python does"
        raise LoadError(
            f"{python} cannot be run ({why}). Make that environment again, or name another with"
            " --python."
        ) from None
    return version, installed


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
