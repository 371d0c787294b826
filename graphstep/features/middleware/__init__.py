"""Agents and their middleware: reading, changing, checking and reordering a stack."""
