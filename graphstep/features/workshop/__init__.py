"""Workshop mode: one server for a room of visitors, who are kept apart and within limits."""
