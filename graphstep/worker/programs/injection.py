"""Having the Python processes of any command watched, with nothing installed there."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphstep.project.supply import supplied_files
from graphstep.worker.programs.meeting import Greeting

_VARIABLE = "GRAPHSTEP_WATCH"
_FOLDER = str(Path(__file__).with_name("injected"))


def watched_environment(db: str | Path, greeting: Greeting, *, app: bool) -> dict[str, str]:
    """This process's variables, and those by which `injected/sitecustomize.py` gets to work."""
    settings = {"db": str(db), "greeting": asdict(greeting), "app": app}
    path = os.pathsep.join(filter(None, [_FOLDER, os.environ.get("PYTHONPATH")]))
    told = json.dumps(settings | {"supplied": supplied_files()})
    return os.environ | {"PYTHONPATH": path, _VARIABLE: told}


def watch_as_told(settings: Mapping[str, Any]) -> None:
    """Begin to watch this process, which has just imported LangGraph."""
    from graphstep.project.libraries import require_driver, require_langgraph

    require_langgraph()
    require_driver(settings["db"])
    from graphstep.worker.programs.watching import Watching

    Watching(settings["db"], Greeting(**settings["greeting"]), attach=settings["app"])
