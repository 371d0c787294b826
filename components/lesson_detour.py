"""A way on through the course, from a lesson whose graph cannot be loaded."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise

import streamlit as st

from components.markup import render
from components.workbench.tabs.lesson import address_of
from graphstep.errors import GraphstepError
from graphstep.features.lessons.player import Tutor
from graphstep.project.project import Project
from graphstep.worker.workspaces import workspace


def offer_next_lesson(project: Project, graph_id: str) -> None:
    with suppress(GraphstepError):  # The graph's own error is the one to show.
        for lesson, following in pairwise(workspace(project).service(Tutor).lessons()):
            if lesson.graph == graph_id != following.graph:
                st.html(render("lesson_detour", lesson=following, address=address_of(following)))
                return
