"""Two runs, and where they part."""

import streamlit as st

from components.compare.mount import comparison
from components.run_list import stored_runs

with st.spinner("Reading the runs…"):
    runs = stored_runs()
comparison(runs)
