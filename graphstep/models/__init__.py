"""Chat models that graphstep supplies."""
