"""Attachments are served by an address of their own, so that no step sends them again."""

from __future__ import annotations

import base64
import hmac
import secrets
import threading
from collections import OrderedDict

from starlette.requests import Request
from starlette.responses import Response

from graphstep.views import Attachment

PATH = "attachments"
# An SVG may hold a script, so it is a file to save like any other.
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")
_MOST_BYTES = 200_000_000
_KEY = secrets.token_bytes(16)


class _Shelf:
    """The attachments that were last on a screen. Only who was shown one knows its name."""

    def __init__(self) -> None:
        self._held: OrderedDict[str, Attachment] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def put(self, attachment: Attachment) -> str:
        content = f"{attachment.media_type} {attachment.base64}".encode(errors="replace")
        name = hmac.new(_KEY, content, "sha256").hexdigest()[:32]
        with self._lock:
            if self._held.pop(name, None) is None:
                self._bytes += len(attachment.base64)
            self._held[name] = attachment
            while self._bytes > _MOST_BYTES and len(self._held) > 1:
                self._bytes -= len(self._held.popitem(last=False)[1].base64)
        return name

    def get(self, name: str) -> Attachment | None:
        return self._held.get(name)


_shelf = _Shelf()


def is_picture(attachment: Attachment) -> bool:
    return bool(attachment.base64) and attachment.media_type in _PICTURES


def address_of(attachment: Attachment) -> str:
    """Relative to any page of the app."""
    return f"{PATH}/{_shelf.put(attachment)}"


def serve(request: Request) -> Response:
    if (attachment := _shelf.get(request.path_params["name"])) is None:
        return Response("Open the message again to get this attachment.", 404)
    try:
        content = base64.b64decode(attachment.base64)
    except ValueError:
        return Response("This attachment is not valid base64.", 422)
    headers = {"Cache-Control": "private, max-age=86400", "X-Content-Type-Options": "nosniff"}
    kind = attachment.media_type if is_picture(attachment) else "application/octet-stream"
    return Response(content, headers=headers, media_type=kind)
