"""Projects: finding their graphs, and running them in a worker process."""
