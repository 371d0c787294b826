"""What a change did to the diagram: which nodes are new, and which have moved."""

from __future__ import annotations

from collections.abc import Iterator

from components.workbench.marks import Mark
from graphstep.common.findings import HOOKS
from graphstep.common.phrases import counted
from graphstep.features.middleware.views import AgentView

_WRAPPED = {"wrap_model_call": "model", "wrap_tool_call": "tools"}
_PLAIN = ("wrapped", "")


def marks(agent: AgentView, before: AgentView | None) -> Iterator[Mark]:
    """Wrap hooks have no node, so they are counted on the node that they wrap."""
    prefix = f"{agent.place}/" if agent.place else ""
    for hook in HOOKS:
        now, then = agent.taking_part(hook), (before or agent).taking_part(hook)
        new = [name for name in now if name not in then]
        stayed = zip((n for n in now if n in then), (n for n in then if n in now), strict=True)
        moved = [name for name, former in stayed if name != former]
        if hook not in _WRAPPED:
            yield from (Mark(f"{prefix}{name}.{hook}", "good", "new") for name in new)
            yield from (Mark(f"{prefix}{name}.{hook}", "moved", "moved") for name in moved)
        elif now:
            style, change = ("good", ", new") if new else ("moved", ", moved") if moved else _PLAIN
            yield Mark(prefix + _WRAPPED[hook], style, counted(len(now), "wrap") + change)
