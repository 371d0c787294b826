"""The trace of a run, as a service of the worker."""
