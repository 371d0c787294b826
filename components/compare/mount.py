"""The comparison as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from components.compare.actions import perform
from components.compare.pair import Pair
from components.compare.scene import scene
from components.runs.stored import StoredRun
from components.screen.mount import Page
from graphstep.errors import GraphstepError
from graphstep.views import RunCard


def comparison(runs: Sequence[StoredRun]) -> None:
    """Compare the runs that the address names as `a` and `b`, and keep the address current."""
    pair, earlier = Pair(runs), st.session_state.get("compare-pair")
    st.session_state["compare-pair"] = pair
    try:
        pair.follow(st.query_params.to_dict())
        if earlier and _cards(earlier) == _cards(pair):
            pair.at, pair.page = earlier.at, earlier.page
    except GraphstepError as error:
        pair.refuse(error)
    Page("compare", perform, scene).mount(pair)


def _cards(pair: Pair) -> list[RunCard]:
    return [run.card for run in (pair.first, pair.second) if run]
