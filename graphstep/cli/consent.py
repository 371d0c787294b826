"""A draft file on the command line. If it holds Python, that is shown before any of it runs."""

from __future__ import annotations

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from graphstep.common.limits import read_json

if TYPE_CHECKING:
    from graphstep.features.builder.model import Draft
    from graphstep.project.loader import Loader

YES = click.Option(
    ["--yes"],
    is_flag=True,
    expose_value=False,
    callback=lambda context, _option, given: context.meta.update(yes=given),
    help="Run the Python in a draft without asking.",
)


def draft_file_id(loader: Loader, file: Path) -> str:
    from graphstep.features.builder.loading import DRAFTS

    return DRAFTS.keep(loader.database, read_draft_file(file))


def read_draft_file(file: Path) -> Draft:
    """A finished draft. Its Python is asked about each time, whatever was accepted before."""
    from graphstep.features.builder import trust
    from graphstep.features.builder.checks import require_finished
    from graphstep.features.builder.model import read_draft

    draft = read_draft(read_json(file), str(file))
    require_finished(draft, str(file))
    if risks := trust.risks(draft):
        code = "".join(f"\n{risk.node}:\n{indent(risk.text, '    ')}\n" for risk in risks)
        _agree(f"{file} holds code that can do whatever you can do on this computer.\n{code}")
        trust.accept(risks)
    return draft


def _agree(warning: str) -> None:
    context = click.get_current_context()
    if not (context.meta.get("yes") or context.params.get("yes")):
        unasked = "Nothing was run. If you trust it, add --yes."
        context.obj.agree(warning, "Do you trust it?", unasked=unasked)
