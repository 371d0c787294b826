"""Drafts: the graphs of the builder, and the Python that is written from them.

The app may import `api`, `views`, `files`, `edits` and what these import. The rest is the worker's.
"""

SCHEMES = {"draft": "graphstep.features.builder.loading:load_draft"}
