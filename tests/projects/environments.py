"""Virtual environments for projects, made at once from links to our own packages."""

import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tests.projects.support import write


def environment(folder):
    """An empty virtual environment's Python, and its site-packages."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    return Path(paths["scripts"], Path(sys.executable).stem[:6]), Path(paths["purelib"])


def stock(packages, name="langgraph"):
    """Give it a package as we have it, with what that brings and nothing else."""
    found = metadata.distribution(name)
    # LangGraph's packages share folders, so theirs are linked file by file.
    depth = None if name.startswith("langgraph") else 1
    tops = {Path(*file.parts[:depth]) for file in found.files}
    for top in tops:
        link = packages / top
        if top.parts[0] != ".." and "__pycache__" not in top.parts and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(found.locate_file(top))
    for need in map(Requirement, found.requires or ()):
        if not need.marker or need.marker.evaluate({"extra": ""}):
            stock(packages, need.name)


def relabel(packages, version):
    """Have its LangGraph claim another version."""
    [label] = packages.glob("langgraph-*.dist-info")
    (label / "METADATA").unlink()
    write(label, {"METADATA": f"Name: langgraph\nVersion: {version}\n"})
