"""The trace: a run as a tree of turns, tasks, sub-agents, model calls and tool calls.

It is read from the journal alone, so nothing here imports LangGraph.
"""
