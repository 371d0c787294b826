"""Watched runs in a Jupyter notebook: each as its diagram with a link, or the whole workbench."""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graphstep.common.phrases import counted
from graphstep.engine.run import Run
from graphstep.errors import NotFoundError
from graphstep.structure.mermaid import diagram
from graphstep.worker.programs.watching import Watching

_MOST_SHOWN = 3
_RAN = "fill:#10b98130,stroke:#10b981,stroke-width:2px"
_NEXT = "fill:#f59e0b30,stroke:#f59e0b,stroke-width:3px,stroke-dasharray:6 3"


@dataclass(frozen=True)
class Workbench:
    """A page of the app, which a notebook shows inside its cell."""

    url: str
    height: int

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{html.escape(self.url)}" title="graphstep"'
            f' style="width: 100%; height: {self.height:d}px; border: 0"></iframe>'
        )


def kernel_shell() -> Any:
    """IPython's shell if this process is a notebook's kernel, and else None."""
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    shell = get_ipython and get_ipython()
    return shell if hasattr(shell, "kernel") else None


def show_runs(shell: Any, watching: Watching, how_to_open: str) -> Callable[[], None]:
    """Show under each cell the runs that it made, and any `Run` as its diagram.

    It returns the function that ends this.
    """
    shown: dict[str, int] = {}

    def describe(run: Run) -> str:
        return _markdown(run, watching.link_to(run.id), how_to_open)

    def after_cell(_result: object) -> None:
        nonlocal shown
        watching.flush()
        before, shown = shown, watching.turns()
        new = [run_id for run_id, turns in shown.items() if turns != before.get(run_id)]
        texts = []
        for run_id in new[-_MOST_SHOWN:]:
            try:
                texts.append(describe(watching.open(run_id)))
            except NotFoundError:
                continue
        if (more := len(new) - len(texts)) > 0:
            texts.append(f"This cell made {counted(more, 'earlier run')} too.")
        for text in texts:
            shell.display_pub.publish(
                {"text/markdown": text, "text/plain": text.partition("\n")[0]}
            )

    markdown = shell.display_formatter.formatters["text/markdown"]
    markdown.for_type(Run, describe)
    shell.events.register("post_run_cell", after_cell)

    def end() -> None:
        after_cell(None)
        shell.events.unregister("post_run_cell", after_cell)

    return end


def _markdown(run: Run, link: str | None, how_to_open: str) -> str:
    card = run.view().card
    with run.reader as reader:
        drawn = diagram(reader.topology())
    styles = dict.fromkeys(run.path, _RAN) | dict.fromkeys(run.next, _NEXT)
    marks = [f"style {drawn.nodes[name]} {styles[name]}" for name in styles if name in drawn.nodes]
    opening = f"[Open in graphstep]({link})" if link else how_to_open
    line = f"**{_as_text(card.graph)}** · {card.status} · {counted(card.steps, 'step')} · {opening}"
    return "\n".join([line, "", "```mermaid", drawn.text, *marks, "```"])


def _as_text(name: str) -> str:
    return re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", name)
