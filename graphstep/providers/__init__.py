"""Real models: the user's choice of one, its key, and what its calls cost."""
