"""The middleware lab: compose an agent, run it, and find the orders that matter."""

import streamlit as st

from components.fallback import offer_if_needed
from components.lab.mount import middleware_lab

top = st.container()
middleware_lab()
offer_if_needed(top)
