"""Where HumanInTheLoopMiddleware keeps the tool calls that a reviewer has edited.

The message keeps the model's own call, and the reviewer's takes its place as the tool runs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

EDITED_CALLS = "hitl_edited_tool_calls"


def reviewers_edits(state: Mapping[str, Any]) -> dict[str | None, Any]:
    """The `name` and `args` that will run in place of a call, by the call's id."""
    edits = state.get(EDITED_CALLS)
    return edits if isinstance(edits, dict) else {}
