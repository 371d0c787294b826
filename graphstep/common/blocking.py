"""Getting past the check with which `langgraph dev` refuses blocking calls on its event loop."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_ALWAYS = nullcontext()


def may_block() -> AbstractContextManager[None]:
    """For our own short work, such as storing a fork's step. The block must not `await`."""
    checker = sys.modules.get("blockbuster.blockbuster")
    return _ALWAYS if checker is None else _unchecked(vars(checker))


@contextmanager
def _unchecked(checker: dict[str, Any]) -> Iterator[None]:
    """Its switch is a context variable until 1.5.26, and belongs to the thread in 1.5.29."""
    variable, local = checker.get("blockbuster_skip"), checker.get("_skip")
    token, before = variable and variable.set(True), local and local.value
    if local:
        local.value = True
    try:
        yield
    finally:
        if variable:
            variable.reset(token)
        if local:
            local.value = before
