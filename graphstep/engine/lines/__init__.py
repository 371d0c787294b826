"""Pausing at a line of the user's own Python, and looking at its frames."""
