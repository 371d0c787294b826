"""The gallery's welcome and its cards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

import streamlit as st

from components.chrome import refusals_shown
from components.graph_picker import DEBUGGER, Choice, address
from components.markup import literal, render
from graphstep.common.phrases import counted
from graphstep.features.lessons.format import Lesson, read_lessons
from graphstep.project.project import Project
from graphstep.worker.workspaces import app_projects

Courses = Mapping[Project, Sequence[Lesson]]


def welcome(first: Choice) -> None:
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", gap="large"):
        with st.container():
            st.html(render("welcome"))
            label = f"Try {literal(first.card.id)} →"
            with st.container(key="first-to-try"):
                st.page_link(DEBUGGER, label=label, query_params=first.address)
        st.html(render("how"), width="content")


def courses() -> Courses:
    """Show each project's lessons in their order, and return them."""
    found: dict[Project, Sequence[Lesson]] = {}
    for project in app_projects():
        with refusals_shown():
            found[project] = read_lessons(project)
    for number, (project, lessons) in enumerate(each for each in found.items() if each[1]):
        whose = "The course" if project.key == "gallery" else literal(project.name)
        with st.container(horizontal=True, key=f"course-{number}"):
            title = (
                f"**{whose}**: {counted(len(lessons), 'lesson')} in which you predict, then look"
            )
            order = st.expander(title, key=f"course-order-{number}", on_change="rerun")
            _lesson_link(project, lessons[0], "Start the course →")
        if order.open:
            with order:
                _order(project, lessons)
    return found


def _order(project: Project, lessons: Sequence[Lesson]) -> None:
    grid = st.grid(3, min_column_width=260)
    for part, members in groupby(enumerate(lessons, 1), key=lambda each: each[1].part):
        with grid.container(gap=None):
            st.markdown(f"**{literal(part)}**" if part else "")
            for number, lesson in members:
                _lesson_link(project, lesson, literal(f"{number}. {lesson.title}"))


def _lesson_link(project: Project, lesson: Lesson, label: str) -> None:
    query = address(project, lesson.graph) | {"tab": "lesson"}
    st.page_link(DEBUGGER, label=label, query_params=query)


def cards(choices: Sequence[Choice], lessons: Courses) -> None:
    numbers = {
        (project, lesson.graph): number
        for project, course in lessons.items()
        for number, lesson in reversed(list(enumerate(course, 1)))
    }
    groups: defaultdict[str, list[Choice]] = defaultdict(list)
    for choice in choices:
        own = choice.project.key != "gallery"
        groups[f"Your project: {choice.project.name}" if own else choice.card.group].append(choice)
    if not groups:
        st.html(render("empty", text="No graph has all of those words. Try fewer."))
        return
    # One element for all: a link and a box for each card would make the page as slow as it is long.
    st.html(render("cards", groups=groups, lessons=numbers))
