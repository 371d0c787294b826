"""The model for new runs: a button in the top bar, and its settings."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import streamlit as st

from components import lent_model
from components.chrome import refusals_shown
from components.markup import literal, pretty, render
from components.model_label import ModelLabel
from components.visitor import asker, visitor
from graphstep.errors import InputError
from graphstep.models.providers.choice import (
    MAX_RETRIES,
    MAX_TIMEOUT,
    PRESETS,
    ModelChoice,
    read_extra_body,
)
from graphstep.project.environment import model_environment
from graphstep.project.project import gallery
from graphstep.worker.models.api import OFFLINE, Models, ModelsInUse
from graphstep.worker.workspaces import workspace

_OFFLINE, _ENVIRONMENT, _COMPATIBLE, _LANGCHAIN = "Offline", "Environment", "Custom", "LangChain"
_PRESETS = {preset.title: ModelChoice("", preset.base_url) for preset in PRESETS.values()}
_MOST_VISITORS = 1000


@dataclass
class _Picks:
    """One browser's choices. They are kept in this process's memory, and nowhere else."""

    kind: str = _OFFLINE
    used: dict[str, ModelChoice] = field(default_factory=dict, repr=False)
    """The last settings of each kind."""


_picks: dict[str, _Picks] = {}


def chosen() -> ModelChoice | None:
    """The model that this browser's next run gets. None is the offline one."""
    if not asker().is_teacher:
        return lent_model.chosen()
    picks = _picks.get(visitor())
    return picks.used.get(picks.kind) if picks else None


def show(label: ModelLabel) -> None:
    choice = chosen()
    label.picked, label.is_shown = choice.model if choice else OFFLINE, True
    if st.button(label.text, key="model-picker", icon=":material/tune:"):
        if asker().is_teacher:
            _settings(label.in_use)
        else:
            lent_model.settings()


@st.dialog("Model", width="medium")
def _settings(in_use: ModelsInUse | None) -> None:
    if in_use and in_use.has_own:
        st.html(render("model_own", in_use=in_use))
    picks = _picks.get(visitor(), _Picks())
    kinds = [_OFFLINE, _ENVIRONMENT, *_PRESETS, _COMPATIBLE, _LANGCHAIN]
    kind = st.pills(
        "Provider", kinds, default=picks.kind, required=True, label_visibility="collapsed"
    )
    with refusals_shown():
        if kind == _OFFLINE:
            st.html(render("model_offline"))
            if st.button("Use the offline model", type="primary"):
                _use(picks, kind, None)
        else:
            _real(picks, kind)


def _real(picks: _Picks, kind: str) -> None:
    last = picks.used.get(kind)
    start = model_environment().choice() if kind == _ENVIRONMENT else last or _PRESETS.get(kind)
    if kind == _ENVIRONMENT and start is None:
        st.html(render("model_environment"))
        return
    with st.form(f"model-{kind}", border=False, enter_to_submit=False):
        typed = _fields(kind, start, last)
        with st.container(horizontal=True):
            use = st.form_submit_button("Use this model", type="primary")
            test = st.form_submit_button("Test connection")
    if not use and not test:
        st.caption("New runs of the gallery and the Middleware page will call it, at its price.")
        return
    choice = typed.choice(last)
    if test:
        with st.spinner("Asking the model…"):
            connection = workspace(gallery()).service(Models).test(choice)
        st.html(render("model_test", connection=connection))
    elif choice.model:
        _use(picks, kind, choice)
    else:
        raise InputError("Name a model. Test connection lists those of the endpoint.")


@dataclass(frozen=True)
class _Typed:
    model: str
    cheap_model: str
    base_url: str | None
    """The server's URL, or None for a model of LangChain's, which is named with its provider."""
    extra_body: str
    timeout: float
    retries: int
    key: str = field(repr=False)

    def choice(self, last: ModelChoice | None) -> ModelChoice:
        if self.base_url is None:
            choice = ModelChoice.named(self.model)
        else:
            body = read_extra_body(self.extra_body, "`extra_body`")
            choice = ModelChoice(self.model, self.base_url, extra_body=body)
        # The last key stands only for as long as the endpoint does.
        kept = last.key if last and last.endpoint == choice.endpoint else ""
        return replace(
            choice,
            cheap_model=self.cheap_model,
            timeout=self.timeout,
            retries=self.retries,
            key=self.key.strip() or kept,
        )


def _fields(kind: str, start: ModelChoice | None, last: ModelChoice | None) -> _Typed:
    shown = start or ModelChoice("", provider="none")
    base_url, extra_body, name, hint = None, "", shown.model, "Test connection lists them"
    if kind == _LANGCHAIN:
        prefix = shown.provider or shown.place.lower()
        name, hint = name and f"{prefix}:{name}", "provider:model, for init_chat_model"
    else:
        base_url = st.text_input(
            "Base URL", shown.base_url, placeholder="Any OpenAI-compatible endpoint"
        )
    left, right = st.columns(2)
    model = left.text_input("Model", name, placeholder=hint)
    cheap_model = right.text_input(
        "Cheaper model", shown.cheap_model, placeholder="Optional: summaries, tool selection"
    )
    key = st.text_input(
        "Key", type="password", autocomplete="off", placeholder=_about_key(start, last)
    )
    with st.expander("More settings", expanded=bool(shown.extra_body)):
        left, right = st.columns(2)
        timeout = left.number_input("Time-out in seconds", 1, MAX_TIMEOUT, int(shown.timeout))
        retries = right.number_input("Retries", 0, MAX_RETRIES, shown.retries)
        if kind != _LANGCHAIN:
            extra_body = st.text_area(
                literal("extra_body"),
                pretty(shown.extra_body) if shown.extra_body else "",
                height=68,
                placeholder='JSON to add to each request, such as {"temperature": 0}',
            )
    return _Typed(model, cheap_model, base_url, extra_body, timeout, retries, key)


def _about_key(start: ModelChoice | None, last: ModelChoice | None) -> str:
    """A key is never sent to the browser, not even one that came from there."""
    if start and last and last.key and last.endpoint == start.endpoint:
        return "Leave blank to keep the one that you gave"
    if found := start and model_environment().key_for(start):
        return f"Leave blank to use {found[0]}"
    return "Kept in memory only, and sent to this endpoint only"


def _use(picks: _Picks, kind: str, choice: ModelChoice | None) -> None:
    picks.kind = kind
    if choice:
        picks.used[kind] = choice
    _picks[visitor()] = picks
    if len(_picks) > _MOST_VISITORS:
        del _picks[next(iter(_picks))]
    st.rerun()
