"""A stack or a draft as a file, and as the part of a link that carries it."""

from __future__ import annotations

import base64
import json
import re
import zlib
from dataclasses import dataclass

from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.codegen.views import Problem
from graphstep.views import Json

SCHEME = "stack:"
LONGEST_LINK = 8_000
"""Servers and chat programs refuse or cut addresses much longer than this."""


@dataclass(frozen=True)
class Format:
    noun: str
    suffix: str
    version: int
    most_bytes: int

    def too_large(self, subject: str) -> str:
        limit = f"{self.most_bytes // 1000:,} kB"
        return f"{subject} is larger than the limit of {limit} for a {self.noun}."

    def wrong_version(self, document: Json) -> Problem | None:
        if not isinstance(document, dict) or type(version := document.get("version")) is not int:
            shape = f'a JSON object that has "version": {self.version}'
            return Problem("version", f"A {self.noun} is {shape}.")
        if version > self.version:
            known = f"this graphstep reads up to {self.version}"
            return Problem("version", f"It is in format {version}, and {known}. Upgrade graphstep.")
        return None

    def wrong_size(self, document: Json) -> Problem | None:
        try:
            # What counts is its size as a download, which must open again. The first test is quick.
            fits = len(repr(document)) <= 10 * self.most_bytes
            fits = fits and len(file_text(document).encode()) <= self.most_bytes
        except UnicodeEncodeError:
            return Problem("", "It holds half of a character (a lone surrogate).")
        return None if fits else Problem("", self.too_large("It"))

    def to_link(self, document: Json) -> str:
        text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
        token = base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")
        if len(token) > LONGEST_LINK:
            advice = "Download it, and send the file."
            raise InputError(f"This {self.noun} is too large for a link. {advice}")
        return token

    def from_link(self, token: str) -> Json:
        unpacker, subject = zlib.decompressobj(), f"The link's {self.noun}"
        try:
            data = unpacker.decompress(base64.urlsafe_b64decode(token + "=="), self.most_bytes + 1)
        except (ValueError, zlib.error):
            data = b""
        if len(data) > self.most_bytes:
            raise InputError(self.too_large(subject))
        if not unpacker.eof:
            advice = "Ask for it again."
            raise InputError(f"This link to a {self.noun} is damaged or cut short. {advice}")
        return parse_json(data, subject)


STACK = Format("stack", ".stack.json", version=1, most_bytes=200_000)


def slug(title: str) -> str:
    """A title as a part of a file's name or of an id."""
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:40].strip("-") or "agent"


def file_text(document: Json) -> str:
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
