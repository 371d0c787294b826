"""Real environments, on the oldest and the newest supported release and on each minor between."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from graphstep.compat.versions import KNOWN

PYTHONS = Path(sys.prefix, "pythons")


@dataclass(frozen=True)
class Release:
    python: str
    pins: str
    langchain: str = ""


def _ends(end):
    return " ".join(f"{name}=={versions[end]}" for name, versions in KNOWN.items())


RELEASES = {
    "oldest": Release(
        "3.11",
        f"{_ends(0)} langgraph-prebuilt==0.7.0rc1 langsmith==0.3.45 pydantic==2.7.4",
        "1.0.0rc2",
    ),
    "1.0": Release(
        "3.12",
        "langgraph==1.0.10rc1 langgraph-prebuilt==1.0.8 langgraph-checkpoint==4.0.1"
        " langchain-core==1.2.17 pydantic==2.11.5",
        "1.2.10",
    ),
    "1.1": Release("3.12", "langgraph==1.1.10 langgraph-prebuilt==1.0.13", "1.2.18"),
    "1.2": Release(
        "3.13", "langgraph==1.2.9 langgraph-checkpoint==4.1.1 langchain-core==1.4.9", "1.3.14"
    ),
    "newest": Release("3.14", _ends(1), "1.7.1"),
}
WITHOUT_LANGCHAIN = Release("3.13", "langgraph==1.0.10 langgraph-prebuilt==1.0.13")
"""Its `langgraph.prebuilt` cannot be imported, which a project need never notice."""
TOO_OLD = Release("3.12", "langgraph==0.6.11 six")


def uv(*words):
    return subprocess.check_output([find_uv_bin(), *map(str, words)], text=True)


def make(folder, release):
    """A new environment's Python."""
    uv("venv", "--quiet", "--python", _python(release.python), folder)
    langchain = [f"langchain=={release.langchain}"] if release.langchain else []
    uv("pip", "install", "--quiet", "--python", folder, *release.pins.split(), *langchain)
    return folder / "bin" / "python"


def frozen(python):
    return set(uv("pip", "freeze", "--quiet", "--python", python).splitlines())


def _python(version):
    """One that the machine has, else one from conda-forge, else one that uv downloads."""
    ours = PYTHONS / version / "bin" / "python"
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--system", version], capture_output=True, text=True
    )
    if found.returncode == 0:
        return found.stdout.strip()
    if not ours.exists() and shutil.which("micromamba"):
        words = ["create", "--yes", "--quiet", "--prefix", ours.parents[1], "-c", "conda-forge"]
        subprocess.run(["micromamba", *words, f"python={version}"], check=True)
    return ours if ours.exists() else version


if __name__ == "__main__":
    for each in {release.python for release in RELEASES.values()}:
        _python(each)
