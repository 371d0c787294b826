"""Tracing an agent's middleware as it runs."""
