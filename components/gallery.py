"""The gallery's welcome and its cards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import streamlit as st

from components.graph_picker import DEBUGGER, Choice
from components.markup import literal, render


def welcome(first: Choice) -> None:
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", gap="large"):
        with st.container():
            st.html(render("welcome"))
            label = f"Try {literal(first.card.id)} →"
            with st.container(key="first-to-try"):
                st.page_link(DEBUGGER, label=label, query_params=first.address)
        st.html(render("how"), width="content")


def cards(choices: Sequence[Choice]) -> None:
    groups: defaultdict[str, list[Choice]] = defaultdict(list)
    for choice in choices:
        own = choice.project.key != "gallery"
        groups[f"Your project: {choice.project.name}" if own else choice.card.group].append(choice)
    if not groups:
        st.html(render("empty", text="No graph has all of those words. Try fewer."))
    shelf = st.container(key="cards")
    for group, members in groups.items():
        shelf.html(render("heading", text=group, number=len(members)))
        grid = shelf.grid(4, min_column_width=240)
        for choice in members:
            with grid.container(gap=None, height="stretch"):
                title = literal(choice.card.title)
                st.page_link(DEBUGGER, label=title, query_params=choice.address)
                st.html(render("card", card=choice.card))
