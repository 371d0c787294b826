"""Signatures by which a user knows their own pickles. The key never leaves their data folder."""

from __future__ import annotations

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_KEY_SIZE = 32
_SIGNATURE_SIZE = 16


def own_key() -> bytes:
    return _key_in(platformdirs.user_data_path("graphstep"))


def sign(key: bytes, purpose: bytes, data: bytes) -> bytes:
    """A signature for one purpose is worth nothing for another."""
    signer = hmac.new(key, purpose + b"\0", "sha256")
    signer.update(data)
    return signer.digest()[:_SIGNATURE_SIZE]


def is_signed(key: bytes, purpose: bytes, data: bytes, signature: bytes) -> bool:
    return hmac.compare_digest(sign(key, purpose, data), signature)


@cache
def _key_in(folder: Path) -> bytes:
    """Where no key can be kept, one lasts as long as the process."""
    file, key = folder / "signing.key", secrets.token_bytes(_KEY_SIZE)
    with suppress(OSError):
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            # It appears whole or not at all, and of two programs the first wins.
            with tempfile.NamedTemporaryFile(dir=folder) as new, suppress(FileExistsError):
                new.write(key)
                new.flush()
                os.fsync(new.fileno())
                os.link(new.name, file)
        if len(kept := file.read_bytes()) == _KEY_SIZE:
            return kept
    return key
