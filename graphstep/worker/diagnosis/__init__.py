"""The calls for proofs, checks and the mistakes that only a run shows."""
