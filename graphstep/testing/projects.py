"""Finding a test's project, and entering it for no longer than the test."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from graphstep.errors import NotFoundError
from graphstep.project.environment import apply_env
from graphstep.project.libraries import require_langgraph
from graphstep.project.loader import Loader
from graphstep.project.opener import Opener
from graphstep.project.project import gallery, open_project


def project_near(test_file: str | Path, path: str) -> Path:
    """Find a relative path from the test's folder, from one above it, or from the working one.

    Its first folders may be missing, as when the project was taken out of a larger repository.
    """
    folders, parts = [*Path(test_file).absolute().parents, Path.cwd()], Path(path).parts
    for first in range(len(parts)):
        for folder in folders:
            if (found := folder.joinpath(*parts[first:])).exists():
                return found
    raise NotFoundError(
        f"There is no {path} in {folders[0]} or above it. Move the test into its project."
    )


@contextlib.contextmanager
def entered(path: str | Path | None, db: str | Path = ":memory:") -> Iterator[Loader]:
    """Work in a project, by default the gallery, and then put back all that this has changed."""
    require_langgraph()
    project = gallery() if path is None else open_project(path)
    argv, search_path = sys.argv, list(sys.path)
    with contextlib.chdir(Path.cwd()), patch.dict(os.environ):
        apply_env(project.manifest)
        try:
            opener = Opener(project, Path(db))
            with contextlib.closing(opener.database):
                yield opener.loader
        finally:
            sys.argv, sys.path[:] = argv, search_path
