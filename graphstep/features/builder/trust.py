"""Python in a draft runs only once this computer's user has seen and accepted it.

What was accepted is noted in the user's data folder, and not in the database, because a database
may come from someone else too.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from graphstep.common.sharing import is_shared
from graphstep.errors import InputError
from graphstep.features.builder.model import AgentNode, Draft, PythonNode
from graphstep.features.builder.views import Risk

NOT_WHEN_SHARED = "In a workshop, a draft cannot run Python or reach the server's files."

_accepted_here: set[Path] = set()
"""What this process has accepted, which counts even if the data folder cannot be written."""


def risks(draft: Draft) -> tuple[Risk, ...]:
    found = []
    for path, node in draft.walk():
        if isinstance(node, PythonNode) and node.code.strip():
            found.append(Risk("/".join(path), _visible(node.code)))
        elif isinstance(node, AgentNode) and node.agent:
            for layer in (each for each in node.agent.active if each.risk):
                text = f"# {layer.risk}\n{layer.class_name}(**{layer.settings()!r})"
                found.append(Risk("/".join(path), text))
    return tuple(found)


def accept(shown: Iterable[Risk], *, for_good: bool = True) -> None:
    """Without `for_good`, it counts only in this process."""
    for note in map(_note, shown):
        if is_shared() or note in _accepted_here:
            continue
        _accepted_here.add(note)
        if not for_good:
            continue
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def unaccepted(draft: Draft) -> tuple[Risk, ...]:
    notes = ((risk, _note(risk)) for risk in risks(draft))
    return tuple(
        risk for risk, note in notes if not (note in _accepted_here or os.path.exists(note))
    )


def require_accepted(draft: Draft) -> None:
    if is_shared() and risks(draft):
        raise InputError(NOT_WHEN_SHARED)
    if waiting := unaccepted(draft):
        raise InputError(
            f"`{waiting[0].node}` holds Python that has not been accepted on this computer."
            " Open the draft on the Builder page to read it."
        )


def _visible(code: str) -> str:
    """What is shown is what runs: no control character may hide or reorder a line."""
    lines = code.replace("\r\n", "\n").replace("\r", "\n")
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in lines)


def _note(risk: Risk) -> Path:
    digest = hashlib.sha256(risk.text.encode()).hexdigest()
    return platformdirs.user_data_path("graphstep") / "accepted" / digest
