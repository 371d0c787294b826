"""What the tests of stepping through layers share."""

import pytest

from graphstep.common.phrases import short_name
from tests.middleware.stacks import AsyncOnly, blank

both_modes = pytest.mark.parametrize("mode", [[], [AsyncOnly()]], ids=["sync", "async"])


def place(run):
    where = run.where
    name = short_name(where.name) if where.kind == "layer" else where.kind
    return f"[{where.name}]" if where.kind == "task" else f"{name} {where.way}".strip()


def wrappers(*names):
    return [blank(name, "wrap_model_call", "wrap_tool_call") for name in names]
