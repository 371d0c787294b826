"""The Middleware page: a composer beside the workbench, and the hooks, orders and source views.

`mount` puts it on the page. Events go through `actions` to a `Lab`, whose subject is a stack
(`composer`) or an agent of a project (`adjuster`), and `scene` says what to show.
"""
