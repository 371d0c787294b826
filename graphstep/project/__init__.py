"""A user's project: its langgraph.json, its Python, and loading and starting its graphs."""
