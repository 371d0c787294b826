"""Writing a file so that it is either whole or as it was."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphstep.errors import InputError


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A new file, for its owner alone, which takes the place of `file` once it is whole."""
    try:
        handle, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
        os.close(handle)
        try:
            yield Path(name)
            Path(name).replace(file)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
