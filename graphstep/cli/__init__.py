"""The `graphstep` command. Each subcommand imports what it needs, so the others start fast."""

from __future__ import annotations

import sys
from typing import NoReturn

import click

from graphstep.cli.commands import graphstep
from graphstep.cli.output import Output
from graphstep.errors import GraphstepError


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
    except GraphstepError as error:
        output.error(error)
        status = 2
    except click.Abort:
        status = 130
    sys.exit(status or 0)
