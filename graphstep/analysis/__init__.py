"""What can be read from a run: its states, messages, mistakes, and differences from another."""
