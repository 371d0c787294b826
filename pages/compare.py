"""Two runs, and where they part."""

import streamlit as st

from components.compare.mount import comparison
from components.runs.stored import stored_runs

with st.spinner("Reading the runs…"):
    runs = stored_runs({st.query_params.get(name, "") for name in "ab"})
comparison(runs)
