"""A saved run as a regression test: replaying it, asking the model afresh, and updating it."""
