"""The Threads page: another program's checkpoint database, read-only."""
