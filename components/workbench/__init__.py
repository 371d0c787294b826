"""The workbench: controls, diagram, timeline and inspector, for every page that runs a graph.

`mount` puts it on a page. The browser sends a log of events, the handlers of `actions` and
`tabs/` carry them out on a `Session`, and `scene` says what to show. See docs/screens.md.
"""
