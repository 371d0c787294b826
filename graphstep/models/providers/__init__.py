"""Real models: the user's choice of one, its key, its client, and what its errors mean."""
