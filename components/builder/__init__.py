"""The Builder page: a diagram to edit, the forms beside it, the workbench and the source.

`mount` puts it on the page. Events go through `actions` to a `Builder`, and `scene` says what to
show.
"""
