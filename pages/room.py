"""The teacher's page in a workshop: the join link, and who has reached which stop."""

import streamlit as st

from components.room import projector
from graphstep.features.workshop.settings import workshop

if settings := workshop():
    joining, lessons = st.tabs(["Join", "Lessons"], key="room-tabs")
    with joining:
        projector.invitation(settings)
    with lessons:
        projector.headcounts()
