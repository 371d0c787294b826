"""Edits in the making. Values stay in Python: the browser has only the texts of their boxes."""
