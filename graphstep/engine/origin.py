"""Where a run comes from, in a few words for a list of runs."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from graphstep.common.secrets import Secrets

_NAME = re.compile(r"[\w./][\w./:-]{0,79}")


def this_program() -> str:
    """Such as `python app.py` or `uvicorn main:app`. Options may hold secrets, and are left out."""
    script, *arguments = sys.argv or [""]
    path = Path(script)
    if "ipykernel" in script:
        return "a notebook"
    if script in ("", "-", "-c"):
        return "python"
    if path.name == "__main__.py":
        words = [path.parent.name]
    else:
        words = ["python", path.name] if path.suffix == ".py" else [path.name]
    if words[0] != "python" and arguments and _NAME.fullmatch(arguments[0]):
        words.append(arguments[0])
    return Secrets.of_process().scrub(" ".join(words))
