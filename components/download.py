"""A file for the browser to save, as `files.js` wants it."""

from __future__ import annotations

import secrets
from base64 import b64encode
from typing import TypedDict


class Download(TypedDict):
    id: str
    name: str
    base64: str


def download(name: str, content: bytes) -> Download:
    return {"id": secrets.token_hex(8), "name": name, "base64": b64encode(content).decode()}
