"""Files that are attached to a chat box, as LangChain's standard content blocks."""

from __future__ import annotations

import base64
import mimetypes

from components.visitor import limits
from graphstep import views
from graphstep.common.phrases import size
from graphstep.errors import InputError

FILE_LIMIT = 10_000_000
_TEXTS = ("application/json", "application/xml", "image/svg+xml")


def file_limit() -> int:
    """The most bytes of a file that the asker can attach."""
    return min(FILE_LIMIT, own.attachment_bytes) if (own := limits()) else FILE_LIMIT


def block_of(name: str, encoded: str) -> views.Json:
    """A text file goes as text, which every model reads."""
    content = base64.b64decode(encoded)
    if not content:
        raise InputError(f"{name} is empty.")
    if len(content) > (most := file_limit()):
        raise InputError(f"{name} is too large: an attachment may have {size(most)}.")
    media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    kind = media_type.partition("/")[0]
    if kind == "text" or media_type in _TEXTS:
        try:
            return {"type": "text", "text": f"{name}\n\n{content.decode()}"}
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8 text. Save it as that first.") from None
    block = {"type": kind, "base64": encoded, "mime_type": media_type}
    if kind in ("image", "audio", "video"):
        return block
    return block | {"type": "file", "extras": {"filename": name}}


def view_of(block: views.Json) -> views.Attachment:
    if block["type"] == "text":
        return views.Attachment("file", block["text"].partition("\n")[0][:80])
    name = block.get("extras", {}).get("filename", "")
    return views.Attachment(block["type"], name, block["mime_type"], block["base64"])


def with_blocks(text: str, blocks: list[views.Json]) -> views.Json:
    """One message from the user."""
    typed = [{"type": "text", "text": text}] if text.strip() else []
    return [{"role": "user", "content": [*typed, *blocks]}]


def text_and_blocks(value: views.Json) -> tuple[str, list[views.Json]] | None:
    """What `with_blocks` made a value from, if it could have."""
    match value:
        case [{"role": "user", "content": [first, *others]}]:
            is_typed = bool(others) and _is_block(first) and first["type"] == "text"
            text, blocks = (first["text"], others) if is_typed else ("", [first, *others])
            is_file = any(_is_block(block) and block["type"] != "text" for block in blocks)
            if is_file and all(map(_is_block, blocks)) and with_blocks(text, blocks) == value:
                return text, blocks
    return None


def _is_block(block: views.Json) -> bool:
    match block:
        case {"type": "text", "text": str()}:
            return True
        case {"type": str(kind), "base64": str(), "mime_type": str(), **rest} if kind != "text":
            return isinstance(rest.get("extras", {}), dict)
    return False
