"""One module for each subcommand, named as it is typed, with a click command called `command`.

`graphstep --help` imports them all, so each imports LangGraph only inside its function.
"""
