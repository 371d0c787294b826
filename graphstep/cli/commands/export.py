from __future__ import annotations

from pathlib import Path

import click

from graphstep.authoring.files import SUFFIX
from graphstep.cli.arguments import json_flag
from graphstep.cli.output import Output, printable
from graphstep.errors import InputError


@click.command("export")
@click.argument("stack", type=click.Path(path_type=Path))
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace files in DIR that differ.")
@json_flag
@click.pass_obj
def command(output: Output, stack: Path, out: Path, force: bool) -> None:
    """Write STACK to DIR as a Python project that runs without graphstep."""
    if not stack.name.endswith(".json"):
        raise InputError(f"{stack} is not a stack. Name a *{SUFFIX} file from the Middleware page.")
    from graphstep.authoring.export import export_stack
    from graphstep.authoring.loading import read_stack_file
    from graphstep.authoring.project import write_files

    made = export_stack(read_stack_file(stack.expanduser()))
    write_files(made, out.expanduser(), force=force)
    if output.as_json:
        output.json({"folder": str(out), "files": list(made)})
    else:
        output.line(printable(f"Wrote {len(made)} files to {out}. Start with graph.py."))
