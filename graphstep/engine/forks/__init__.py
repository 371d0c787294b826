"""Forks and edits: a new run from any snapshot, with its state changed or not."""
