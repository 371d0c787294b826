"""Recording the graphs that a program invokes itself."""
