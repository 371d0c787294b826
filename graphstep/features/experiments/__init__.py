"""Experiments: graphs or variants run over a table of inputs, and what came of that.

The app may import `api`, `views`, `tables`, `cells`, `added_rows` and `presets`. The rest runs in
the worker.
"""
