"""Proofs and checks as a screen asks for them, and the symptoms that only a run shows."""
