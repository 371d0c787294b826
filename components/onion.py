"""An agent's layers drawn as an onion, and as a table of hooks."""

from __future__ import annotations

from collections.abc import Sequence

from markupsafe import Markup

from components.markup import render
from graphstep.common.findings import HOOKS
from graphstep.common.layer_views import Beat, Layer
from graphstep.features.middleware.views import AgentView


def onion(
    layers: Sequence[Layer],
    centre: str = "model · tools",
    *,
    lit: Beat | None = None,
    idle: Sequence[str] = (),
    breakpoints: Sequence[str] | None = None,
) -> Markup:
    """The first layer is the outermost ring. `idle` are those with no part in what is shown.

    With `breakpoints`, the layers that have one, a click on a ring sets or clears it.
    """
    parts = {"centre": centre, "lit": lit, "idle": idle, "breakpoints": breakpoints}
    return Markup(render("onion", layers=layers, **parts))


def hook_table(agent: AgentView) -> Markup:
    """A layer a row and a hook a column. A number says when the layer's turn comes."""
    turns = {hook: agent.taking_part(hook) for hook in HOOKS}
    return Markup(render("hook_table", layers=agent.layers, turns=turns))
