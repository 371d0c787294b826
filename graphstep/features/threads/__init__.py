"""Other programs' checkpoint databases: reading them, and copying a thread in as a run."""
