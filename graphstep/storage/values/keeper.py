"""What values need beside their bytes: the user's key, and the objects and secrets kept alive."""

from __future__ import annotations

import os
import uuid
from functools import cached_property
from typing import Any

from graphstep.common.secrets import Secrets
from graphstep.storage.values.signing import own_key, sign


class Keeper:
    """One lasts as long as its open database, so every run and fork there finds what it keeps."""

    def __init__(self) -> None:
        self._kept: dict[str, Any] = {}
        self._secret_tokens: dict[str, str] = {}
        self._classes: dict[type, bytes] = {}
        self._prefix = uuid.uuid4().hex[:12]

    @cached_property
    def key(self) -> bytes:
        return own_key()

    def apart(self) -> Keeper:
        """One with the same key, whose objects are let go of together with it."""
        other = Keeper()
        other.key = self.key
        return other

    def keep(self, value: object, token: str = "") -> str:
        """Hold on to a value, and return the token that finds it."""
        token = token or self._token(value)
        self._kept[token] = value
        return token

    def keep_secret(self, secret: str) -> str:
        """Its token is a signature, by which it is also found once the next process knows it."""
        return self.keep(secret, self._secret_token(secret))

    def keeps(self, value: object) -> bool:
        return self._token(value) in self._kept

    def find(self, token: str, secrets: Secrets | None = None) -> Any:
        """Raises `KeyError` for what another process kept, unless it is one of these secrets."""
        if token not in self._kept and token.startswith("secret:"):
            known = {*os.environ.values(), *(secrets.spellings if secrets else ())}
            self._kept[token] = {self._secret_token(text): text for text in known}[token]
        return self._kept[token]

    def class_signature(self, kind: type, label: str) -> bytes:
        """This also keeps a class alive that a function has made."""
        if kind not in self._classes:
            self._classes[kind] = sign(self.key, b"class", label.encode())
        return self._classes[kind]

    def _token(self, value: object) -> str:
        return f"{self._prefix}:{id(value)}"

    def _secret_token(self, secret: str) -> str:
        if secret not in self._secret_tokens:
            signature = sign(self.key, b"secret", secret.encode(errors="surrogatepass"))
            self._secret_tokens[secret] = f"secret:{signature.hex()}"
        return self._secret_tokens[secret]
