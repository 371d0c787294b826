"""The stored runs: reopen, compare, download, rename, delete."""

import streamlit as st

from components.fallback import offer_if_needed
from components.markup import render
from components.run_list import open_run_file, run_list, stored_runs
from components.search import search

top = st.container()
with st.spinner("Reading the runs…"):
    runs = stored_runs()
with st.container(horizontal=True, vertical_alignment="bottom"):
    st.html(render("runs", number=len(runs), size=sum(run.card.size for run in runs)))
    if st.button("Open a run file"):
        open_run_file()
if runs:
    found = search(
        "Search the runs", runs, lambda run: (run.card.title, run.card.graph, run.card.status)
    )
    run_list(found)
else:
    st.page_link("pages/gallery.py", label="Pick a graph in the Gallery →")
offer_if_needed(top)
