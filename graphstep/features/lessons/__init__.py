"""Lessons: a few stops in a live run, at each of which a learner predicts what happens."""
