"""The values of a state as text, tables and JSON, and whether two are the same."""
