"""The app's navigation. Start it with `graphstep`, or with `streamlit run app.py`."""

import streamlit as st

from components import chrome, reloading, server, shell, top_bar, visitor, watching
from components.room import navigation
from components.runs import scene as runs
from components.workbench import direct


def main() -> None:
    chrome.set_up()
    pages = [
        st.Page("pages/gallery.py", title="Gallery", default=True),
        *navigation.pages(),
        st.Page("pages/debugger.py", title="Debugger"),
        st.Page("pages/middleware.py", title="Middleware"),
        st.Page("pages/builder.py", title="Builder"),
        st.Page("pages/compare.py", title="Compare"),
        st.Page("pages/experiments.py", title="Experiments"),
        st.Page("pages/runs.py", title="Runs"),
        *([st.Page("pages/threads.py", title="Threads")] if visitor.asker().is_teacher else []),
    ]
    with chrome.refusals_shown(), top_bar.around_page():
        st.navigation(pages, position="top").run()


# With a callable, a first visit by deep link goes through `main` too.
app = st.App(
    main,
    routes=[
        *direct.routes(),
        *reloading.routes(),
        *runs.routes(),
        *watching.routes(),
        *navigation.routes(),
        *shell.routes(),
    ],
    middleware=[*server.middleware(), *visitor.middleware()],
    on_script_error=chrome.show_error,
)
