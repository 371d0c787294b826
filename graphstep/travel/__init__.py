"""Time travel for the screens: editing, searching, comparing, and taking a run away."""
