"""What the playground needs of the engine: a call's own model, and forks at a model call."""
