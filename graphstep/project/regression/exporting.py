"""A run as a pytest file beside its run file, with no path of this machine in either."""

from __future__ import annotations

import io
import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from graphstep.analysis.views import File
from graphstep.engine.run import Run
from graphstep.errors import InputError
from graphstep.project.regression.case import require_replayable
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.records import RUN_FILE_SUFFIX

_TEST = '''"""A recorded run, replayed against today's code. It needs no key and no network.

Keep this file and its run file together, anywhere in the project. They need `graphstep-slim`.
"""

from pathlib import Path

from graphstep.testing import {imports}


def test_{name}():
    # To record the run afresh, add update=True for once. To overlook a text: ignore=[r"pattern"].
    replay(
        {graph},
        Path(__file__).with_name("{name}{suffix}"),
{project}    )
'''


def project_source(file: Path) -> str:
    """Write the Python by which a test finds a project's file, from the top of its repository."""
    marks = ("pyproject.toml", ".git")
    tops = (each for each in file.parents if any((each / name).exists() for name in marks))
    path = file.relative_to(next(tops, file.parent)).as_posix()
    return f"project_near(__file__, {json.dumps(path, ensure_ascii=False)})"


def run_test(run: Run, where: Mapping[str, str]) -> File:
    """Pack the run, without its other forks, and the test into one zip file.

    `where` names the `graph`, and its `project` unless that is the gallery.
    """
    require_replayable(run)
    graph, project = where["graph"], where.get("project")
    if ":" in graph:  # A stack, a draft or a variant, which only the database has.
        raise InputError(
            "No file of the project names this graph. Download the run, and give it with the graph"
            " to `graphstep.testing.replay(graph, file)`."
        )
    name = re.sub(r"\W+", "_", f"{graph[:40]}_{run.id[:6]}", flags=re.ASCII).strip("_").lower()
    test = _TEST.format(
        name=name,
        suffix=RUN_FILE_SUFFIX,
        graph=json.dumps(graph, ensure_ascii=False),
        imports="project_near, replay" if project else "replay",
        project=f"        project={project_source(Path(project))},\n" if project else "",
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"test_{name}.py", test)
        run_file = export_run(run.reader.resources, run.id, alone=True)
        archive.writestr(name + RUN_FILE_SUFFIX, run_file)
    return File(f"test_{name}.zip", content.getvalue())
