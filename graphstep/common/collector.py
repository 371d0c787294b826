"""Making many objects without the garbage collector's searching through them meanwhile."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would search many times over, which takes longer than the building."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def for_good() -> Iterator[None]:
    """What exists by the end of this block is never searched again, not even at exit.

    So it is for importing libraries in a process of ours, before any code of the user's has run.
    """
    with collector_paused():
        yield
        gc.freeze()
