"""The manual's pictures, each taken by following its page's example in the running app."""
