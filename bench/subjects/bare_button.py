"""The least that a click can cost in Streamlit: one button and one line of text."""

import streamlit as st

if st.button("Step"):
    st.session_state["clicks"] = st.session_state.get("clicks", 0) + 1
st.text(f"clicks: {st.session_state.get('clicks', 0)}")
