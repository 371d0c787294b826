"""A visitor's choice of model: the offline one, or the one that the teacher lends."""

from __future__ import annotations

import streamlit as st

from components.chrome import refusals_shown
from components.markup import literal, render
from graphstep.features.workshop.api import Lending
from graphstep.features.workshop.settings import workshop
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery
from graphstep.worker.workspaces import workspace


def chosen() -> ModelChoice | None:
    lent = _lent()
    return lent if lent and _lending().loan().chosen else None


@st.dialog("Model", width="medium")
def settings() -> None:
    with refusals_shown():
        lent = _lent()
        st.html(render("model_lent", lent=lent, loan=lent and _lending().loan()))
        if lent:
            with st.container(horizontal=True):
                use = st.button(f"Use {literal(lent.model)}", type="primary")
                if st.button("Use the offline model") or use:
                    _lending().choose(use)
                    st.rerun()


def _lent() -> ModelChoice | None:
    room = workshop()
    return room.lent if room else None


def _lending() -> Lending:
    return workspace(gallery()).service(Lending)
