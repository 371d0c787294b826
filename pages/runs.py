"""Every run in the database: reopen, compare, download, rename, delete."""

import streamlit as st

from components.fallback import offer_if_needed
from components.runs.actions import perform
from components.runs.run_files import open_run_file
from components.runs.scene import scene
from components.runs.state import RunsScreen
from components.screen.mount import Page

top = st.container()
with st.container(key="runs-page"):
    if st.button("Open a run file", key="open-run-file"):
        open_run_file()
    Page("runs", perform, scene).show(RunsScreen, "Reading the runs…")
offer_if_needed(top)
