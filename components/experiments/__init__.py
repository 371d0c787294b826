"""The Experiments page: a form beside the results.

Events go through `actions` to the `state`, which holds the form (`setup`) and the experiment in
view, and `scene` says what to show.
"""
