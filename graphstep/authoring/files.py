"""A stack as a file, and as the part of a link that carries it. Either holds only settings."""

from __future__ import annotations

import base64
import json
import re
import zlib

from graphstep.errors import InputError
from graphstep.limits import parse_json
from graphstep.views import Json

VERSION = 1
SCHEME = "stack:"
SUFFIX = ".stack.json"
MOST_BYTES = 200_000
LONGEST_LINK = 8_000
"""Servers and chat programs refuse or cut addresses much longer than this."""


def too_large(subject: str) -> str:
    return f"{subject} is larger than the limit of {MOST_BYTES // 1000} kB for a stack."


def slug(title: str) -> str:
    """A title as a part of a file's name or of an id."""
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:40].strip("-") or "agent"


def file_text(stack: Json) -> str:
    return json.dumps(stack, ensure_ascii=False, indent=2) + "\n"


def to_link(stack: Json) -> str:
    text = json.dumps(stack, ensure_ascii=False, separators=(",", ":"))
    token = base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")
    if len(token) > LONGEST_LINK:
        raise InputError("This stack is too large for a link. Download it, and send the file.")
    return token


def from_link(token: str) -> Json:
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.urlsafe_b64decode(token + "=="), MOST_BYTES + 1)
    except (ValueError, zlib.error):
        data = b""
    if len(data) > MOST_BYTES:
        raise InputError(too_large("The link's stack"))
    if not unpacker.eof:
        raise InputError("This link to a stack is damaged or cut short. Ask for it again.")
    return parse_json(data, "The link's stack")
