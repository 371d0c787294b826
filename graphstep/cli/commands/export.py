from __future__ import annotations

from pathlib import Path

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.consent import YES, read_draft_file
from graphstep.cli.graphs import made_with
from graphstep.cli.output import Output, printable
from graphstep.errors import InputError
from graphstep.features.builder.files import DRAFT
from graphstep.features.codegen.files import STACK


@click.command("export", params=[YES])
@click.argument("file", metavar="DRAFT_OR_STACK", type=click.Path(path_type=Path))
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path))
@click.option("--server", is_flag=True, help="Add a FastAPI server that streams, and a Dockerfile.")
@click.option("--force", is_flag=True, help="Replace files in DIR that differ.")
@json_flag
@click.pass_obj
def command(output: Output, file: Path, out: Path, server: bool, force: bool) -> None:
    """Write a draft or a stack to DIR as a Python project that runs without graphstep."""
    if file.suffix.lower() != ".json":
        raise InputError(
            f"{file} is neither a draft nor a stack. Name a *{DRAFT.suffix} file from the Builder"
            f" page, or a *{STACK.suffix} file from the Middleware page."
        )
    from graphstep.features.builder.export import export_draft
    from graphstep.features.codegen.export import write_files
    from graphstep.features.middleware.stacks.export import export_stack
    from graphstep.features.middleware.stacks.loading import read_stack_file

    file = file.expanduser()
    if made_with(file) == "draft":
        made = export_draft(read_draft_file(file), server=server)
    else:
        made = export_stack(read_stack_file(file), server=server)
    write_files(made, out.expanduser(), force=force)
    if output.as_json:
        output.json({"folder": str(out), "files": list(made)})
    else:
        output.line(printable(f"Wrote {len(made)} files to {out}. Start with graph.py."))
