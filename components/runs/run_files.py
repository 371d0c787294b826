"""Opening a run file."""

from __future__ import annotations

import streamlit as st

from components.chrome import refusals_shown
from components.graph_picker import DEBUGGER, project_of
from components.runs.stored import StoredRun
from components.visitor import limits
from graphstep.project.run_files.records import (
    RUN_FILE_LIMIT,
    RUN_FILE_SUFFIX,
    check_unpacked,
    graph_in,
)
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import workspace


@st.dialog("Open a run file")
def open_run_file() -> None:
    st.caption("It holds data only: opening it runs no code. Its runs are added to yours.")
    limit = own.upload_mb if (own := limits()) else RUN_FILE_LIMIT // 10**6
    if file := st.file_uploader(f"A {RUN_FILE_SUFFIX} file", max_upload_size=limit):
        with refusals_shown(), st.spinner("Reading the file…"):
            content = file.getvalue()
            if own:
                check_unpacked(content, own.unpacked_bytes)
            project = project_of({"graph": graph_in(content)})
            run = StoredRun(project, workspace(project).service(Travel).import_run(content))
            st.switch_page(DEBUGGER, query_params=run.address)
