"""The stored runs: reopen, rename, delete."""

import streamlit as st

from components.markup import render
from components.run_list import run_list, stored_runs
from components.search import search

with st.spinner("Reading the runs…"):
    runs = stored_runs()
st.html(render("runs", number=len(runs), size=sum(run.card.size for run in runs)))
if runs:
    found = search(
        "Search the runs", runs, lambda run: (run.card.title, run.card.graph, run.card.status)
    )
    run_list(found)
else:
    st.page_link("pages/gallery.py", label="Pick a graph in the Gallery →")
