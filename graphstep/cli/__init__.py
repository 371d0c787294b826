"""The `graphstep` command. Each subcommand imports what it needs, so the others start fast."""

from __future__ import annotations

import os
import sys
from typing import NoReturn

import click

from graphstep.cli.group import graphstep
from graphstep.cli.output import Output
from graphstep.errors import UnsupportedError
from graphstep.worker.wire import portable


def main() -> NoReturn:
    """Exit with 0 if all is well, 1 if a run failed, and 2 for bad usage or input."""
    output = Output(as_json="--json" in sys.argv[1:])
    try:
        status = graphstep.main(
            prog_name="graphstep", standalone_mode=False, obj=output, windows_expand_args=False
        )
    except click.ClickException as error:
        if output.as_json:
            output.json({"error": error.format_message()})
        else:
            error.show()
        status = 2
    except click.Abort:
        # A normal exit would wait for a node that is still busy.
        os._exit(130)
    except UnsupportedError as error:
        offer = "To run it on graphstep's LangGraph instead, add --graphstep-libraries."
        output.error(UnsupportedError(f"{error}\n{offer}", error.details))
        status = 2
    except Exception as error:
        output.error(portable(error))
        status = 2
    sys.exit(status or 0)
