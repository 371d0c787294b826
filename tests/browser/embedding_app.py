"""A page that embeds the workbench, and a tab that is added from a folder of its own."""

import sys
from pathlib import Path

import streamlit as st

sys.path.insert(0, str(Path(__file__).parents[2]))

from components import chrome, shell
from components.workbench import tabs

tabs.__path__.append(str(Path(__file__).parent / "extra_tabs"))


def main():
    from components.workbench.marks import Mark
    from components.workbench.mount import workbench
    from graphstep.project.project import gallery
    from graphstep.worker.workspaces import workspace

    chrome.set_up()
    graphs = workspace(gallery())
    composer, bench = st.columns([1, 2])
    marks = [Mark("reject", badge="new")] if composer.toggle("Mark it") else []
    with bench:
        workbench(graphs, graphs.graph("coupon"), height="680px", marks=marks)


app = st.App(main, routes=shell.routes())
