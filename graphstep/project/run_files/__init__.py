"""Run files: a run with its forks, as one file that can be opened anywhere."""
