"""Looking into a run: its states, changes, messages and model calls, as views."""
