"""Agent stacks, the catalogue of their layers, and the Python source that is made from them."""
