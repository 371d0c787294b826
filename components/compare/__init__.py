"""The Compare page: two runs on one diagram, and their states side by side."""
