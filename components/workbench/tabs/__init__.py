"""The inspector's tabs. Each module here defines one as `TAB`, and is found by being here."""
