"""Keeping secrets out of the database."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORDS = {"apikey", "authorization", "bearer", "cookie", "credential", "credentials", "dsn"}
_SECRET_WORDS |= {"jwt", "passphrase", "passwd", "password", "secret", "secrets"}
# As a last word only: `max_tokens`, `token_limit` and `key_points` are no secrets.
_SECRET_ENDINGS = frozenset({"auth", "key", "keys", "pat", "pwd", "token"})


def words_of(name: str) -> list[str]:
    """In small letters, whether it is written as `api_key` or as `apiKey`."""
    return [word.lower() for word in _WORD.findall(name)]


def is_secret_name(name: object) -> bool:
    """Whether a setting of this name is likely to hold a secret, such as `apiKey`."""
    words = words_of(str(name))
    return bool(words) and (words[-1] in _SECRET_ENDINGS or not _SECRET_WORDS.isdisjoint(words))
