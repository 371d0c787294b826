"""Recording calls, and answering a fork's calls from the record."""
