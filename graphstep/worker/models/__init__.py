"""The calls about real models, and what a run has used of them."""
