"""Getting past the check with which `langgraph dev` refuses blocking calls on its event loop."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_ALWAYS = nullcontext()


def may_block() -> AbstractContextManager[None]:
    """For our own short reads, such as that of a node's source file."""
    skip = getattr(sys.modules.get("blockbuster.blockbuster"), "blockbuster_skip", None)
    return _ALWAYS if skip is None else _skipping(skip)


@contextmanager
def _skipping(skip: Any) -> Iterator[None]:
    token = skip.set(True)
    try:
        yield
    finally:
        skip.reset(token)
