"""The Runs page: every run in the database, as it arrives."""
