"""Serving the app: its launch, who may reach it, and what it takes from inside Streamlit."""
