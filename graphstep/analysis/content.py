"""What a message's content holds, in any provider's spelling: text, reasoning and attachments.

What needs LangChain is imported where it is used, so that `graphstep show` prints texts without it.
"""

from __future__ import annotations

import base64
import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from graphstep.views import Attachment

WITHHELD = "(The provider did not disclose it.)"

_CALLS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call")
_MEDIA = ("image", "audio", "video", "file")
# A request, and a message that was written as a dict, do not say whose spelling they use.
_SPELLERS = {
    "thinking": "anthropic",
    "reasoning": "openai",
    "reasoning_content": "bedrock_converse",
}


@dataclass
class Content:
    texts: list[str] = field(default_factory=list)
    reasonings: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.texts))

    @property
    def reasoning(self) -> str:
        said = "\n\n".join(dict.fromkeys(filter(None, self.reasonings)))
        return said or (WITHHELD if self.reasonings else "")


def read_content(content: object, extras: Mapping[str, Any], *, has_calls: bool) -> Content:
    """`extras` are the message's `additional_kwargs`, where some providers put the reasoning.

    If the message `has_calls`, the blocks that repeat those are left out.
    """
    found = Content()
    for name in ("reasoning_content", "reasoning"):
        if words := _words(extras.get(name)):
            found.reasonings.append(words)
    for block in content if isinstance(content, list) else [] if content is None else [content]:
        if isinstance(block, str):
            found.texts.append(block)
        elif not isinstance(block, Mapping):
            from graphstep.engine.values.spelling import one_line

            found.texts.append(one_line(block, 200)[0])
        elif not (has_calls and block.get("type") in _CALLS):
            _add(found, block)
    return found


def _add(found: Content, given: Mapping[str, Any]) -> None:
    for block in _standard(given):
        kind = block.get("type")
        if kind in ("text", "input_text", "output_text") or (kind is None and "text" in block):
            found.texts.append(str(block.get("text", "")))
        elif kind in ("reasoning", "redacted_thinking"):
            found.reasonings.append(_words(block.get("reasoning")) or _words(given.get("content")))
        elif kind in _MEDIA:
            found.attachments.append(_attachment(block))
        else:
            from graphstep.engine.values.plain import to_json

            found.texts.append(to_json(block))


def _standard(block: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """LangChain's standard blocks for one block, or itself if it has none."""
    kind, blocks = str(block.get("type")), [block]
    if kind == "image_url" and isinstance(block.get("image_url"), str):
        blocks = [{"type": "image", "url": block["image_url"]}]
    elif kind == "input_image":
        blocks = [{**block, "type": "image", "url": block.get("image_url")}]
    elif kind == "input_file":
        blocks = [{**block, "type": "file", "url": block.get("file_data") or block.get("file_url")}]
    elif kind == "media":  # Gemini's, which LangChain does not translate.
        data, family = block.get("data"), str(block.get("mime_type")).partition("/")[0]
        encoded = base64.b64encode(data).decode() if isinstance(data, bytes) else data
        standard = {"type": family if family in _MEDIA else "file", "base64": encoded}
        blocks = [{**block, **standard, "url": block.get("file_uri")}]
    elif kind != "text":
        from langchain_core.messages import AIMessage

        try:
            # The translators may change what they are given.
            content: Any = [copy.deepcopy(dict(block))]
            speller = {"model_provider": _SPELLERS.get(kind)}
            blocks = list(AIMessage(content, response_metadata=speller).content_blocks) or blocks
        except Exception:  # A malformed block raises whatever its wrong field happens to cause.
            blocks = [block]
    return (block if each.get("type") == "non_standard" else each for each in blocks)


def _words(value: object) -> str:
    """The text of reasoning, which may come in parts, or as a summary of parts."""
    if isinstance(value, Mapping):
        return _words(value.get("text") or value.get("summary"))
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(_words, value)))
    return value if isinstance(value, str) else ""


def _attachment(block: Mapping[str, Any]) -> Attachment:
    parts = (block.get(name) for name in ("metadata", "extras"))
    facts = {k: v for part in (*parts, block) if isinstance(part, Mapping) for k, v in part.items()}

    def text(*names: str) -> str:
        return next((facts[n] for n in names if facts.get(n) and isinstance(facts[n], str)), "")

    media_type, data, url = text("mime_type"), text("base64"), text("url")
    if url.startswith("data:"):
        head, _, body = url.partition(",")
        media_type, data, url = head[5:].partition(";")[0], body * head.endswith(";base64"), ""
    name = text("filename", "title", "name", "file_id")
    return Attachment(block["type"], name, media_type, data, url)
