"""Home: every graph that can be opened."""

import streamlit as st

from components.fallback import offer_if_needed
from components.gallery import cards, courses, welcome
from components.graph_picker import choices, first_to_try
from components.search import search
from graphstep.worker.workspaces import workspace

top = st.container()
first = first_to_try()
welcome(first)
lessons = courses()
found = search(
    "Search the graphs",
    choices(),
    lambda each: (
        each.card.id,
        each.card.title,
        each.card.summary,
        each.card.group,
        *each.card.keywords,
    ),
)
cards(found, lessons)
workspace(first.project)  # its worker starts while the user reads
offer_if_needed(top)
