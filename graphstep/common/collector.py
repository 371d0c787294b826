"""Making many objects without the garbage collector's searching through them meanwhile."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the collector off for a block, in which it would take longer than the building."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def freeze_gc() -> Iterator[None]:
    """Keep the garbage collector from ever searching what exists by the end of this block.

    Use it to import libraries in a process of ours, before any code of the user's has run.
    """
    with collector_paused():
        yield
        gc.freeze()
