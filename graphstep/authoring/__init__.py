"""Graphs that users make in the app: the lab's `stacks` and the builder's `drafts`.

Neither of the two imports the other. What they share is in `codegen`.
"""
