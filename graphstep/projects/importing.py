"""Importing large libraries without the garbage collector's searching through them."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def for_good() -> Iterator[None]:
    """What exists by the end of this block is never searched for cycles again, nor at exit.

    So it is for the start of a process of ours, before any code of the user's has run.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
