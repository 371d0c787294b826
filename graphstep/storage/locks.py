"""Locks on names, in a file beside an SQLite database, so that all its programs share them."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from graphstep.errors import StorageError

# Closing any descriptor of a file frees all of the process's locks on it. So a process has one
# for each file, with the names that it holds there, and closes it with the last of them.
_open: dict[Path, tuple[int, set[str]]] = {}


def set_lock(database: Path, name: str, *, on: bool) -> bool:
    """Take or free a name, unless another process has it. Callers take turns.

    One byte of the file stands for each name. The system frees it if the process dies.
    """
    if database not in _open:
        if not on:
            return True
        _open[database] = _open_beside(database), set()
    file, names = _open[database]
    is_set = _set_byte(file, name, on=on)
    if on and is_set:
        names.add(name)
    else:
        names.discard(name)
    if not names:
        del _open[database]
        os.close(file)
    return is_set


def _open_beside(database: Path) -> int:
    path = f"{database}-lock"
    try:
        with suppress(FileNotFoundError):
            return os.open(path, os.O_RDWR)
        original = database.stat()
        file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StorageError(
            f"The lock file {path} cannot be opened: {error.strerror}. It must be writable"
            " for everyone who uses the database."
        ) from error
    # Whoever may write the database may lock its runs, as with SQLite's own files beside it.
    if sys.platform != "win32":
        with suppress(OSError):
            os.fchmod(file, stat.S_IMODE(original.st_mode))
            os.fchown(file, original.st_uid if os.geteuid() == 0 else -1, original.st_gid)
    return file


def _set_byte(file: int, name: str, *, on: bool) -> bool:
    offset = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=4).digest()) >> 1
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(file, offset, os.SEEK_SET)
            msvcrt.locking(file, msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN, 1, offset)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:  # A file system without locks. The journal still refuses a second writer.
        return True
    return True
