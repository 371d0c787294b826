"""What the top bar says of the models that the page's graphs really use."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from components.markup import literal
from components.visitor import asker
from graphstep.errors import GraphstepError
from graphstep.worker.api import Workspace
from graphstep.worker.models.api import OFFLINE, Models, ModelsInUse

_KEY = "model-label"
_LONGEST_NAME = 20


@dataclass
class ModelLabel:
    """The top bar is drawn after the page, which meanwhile says here what it has open."""

    picked: str = OFFLINE
    """The name of the model for new runs."""
    in_use: ModelsInUse | None = None
    """None while the page has no graph open."""
    is_unknown: bool = False
    """The page has a graph open, but its worker cannot say what that uses."""
    run_id: str = ""
    is_shown: bool = False

    @property
    def text(self) -> str:
        """As Markdown."""
        if self.is_unknown:
            return "Model: **unknown**"
        in_use = self.in_use or ModelsInUse()
        names = list(in_use.own) or (["the graph's own"] if in_use.has_own else [])
        if in_use.follows_choice or not names:
            names.append((in_use.follows_choice and in_use.of_run) or self.picked)
        text = f"Model: **{_short(names[0])}**" + (f" +{len(names) - 1}" if names[1:] else "")
        if names == [in_use.of_run] and in_use.of_run != self.picked:
            return f"Model: **{_short(self.picked)}**, this run: **{_short(in_use.of_run)}**"
        return text


def begin_page() -> ModelLabel:
    label = st.session_state[_KEY] = ModelLabel()
    return label


def note_open_graphs(workspace: Workspace, graph_ids: Sequence[str], run_id: str = "") -> None:
    """A fragment cannot draw the top bar, so the page reruns if that is now out of date."""
    if not asker().is_teacher:  # A visitor pays for no call, and the button is their switch.
        return
    label: ModelLabel = st.session_state.get(_KEY) or ModelLabel()
    shown, label.run_id = label.text, run_id
    with suppress(GraphstepError):  # The page itself says what is wrong.
        label.in_use = workspace.service(Models).in_use(tuple(graph_ids), run_id or None)
    label.is_unknown = label.in_use is None
    if label.is_shown and label.text != shown:
        st.rerun()


def _short(name: str) -> str:
    return literal(name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}")
