"""Graphs that are in no project file. Each entry names a function as `module:function`."""

from __future__ import annotations

SCHEMES: dict[str, str] = {
    "draft": "graphstep.features.builder.loading:load_draft",
    "recorded": "graphstep.project.run_files.exporting:load_recorded",
    "stack": "graphstep.features.middleware.stacks.loading:load_stack",
    "variant": "graphstep.features.middleware.loading:load_variant",
}
"""For ids of the form `<scheme>:<rest>`.

The function is `(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded`, and
may build on `loader.load(other_id, settings)`. An id must always mean the same graph:
drawings are cached by it, and runs reopen by it.
"""


def own_id(graph_id: str) -> str:
    """The id that a graph knows itself by. A variant, `variant:<id>~<change>`, has its base's."""
    if graph_id.startswith("variant:"):
        return graph_id.removeprefix("variant:").rpartition("~")[0]
    return graph_id
