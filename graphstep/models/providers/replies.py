"""Whether a model's reply is whole. One that is not fails its call, and none of it is used."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import ChatGeneration

from graphstep.compat.optional import optional_class
from graphstep.models.providers.dialects import ASKED_FOR_TOOL

BROKEN = "The reply broke off before its end, so none of it was used. Retry asks again."
OUT_OF_TOKENS = (
    "The reply reached its token limit, so none of it was used and no tool ran. Raise"
    " `max_tokens` (for a chosen model, in `extra_body`), and retry. Thinking counts towards it."
)
FILTERED = (
    "The provider's content filter stopped the reply, so none of it was used. Reword the request,"
    " or choose another model."
)
TOO_LONG = (
    "The request is longer than the model can read. Summarise or trim the messages, or choose a"
    " model with a larger context."
)
_GAVE_UP = "The provider gave up on the reply, so none of it was used. Wait a moment and retry."
_NO_CALL = (
    "This model cannot be forced to call a tool, so it was asked to, and did not. Retry, or turn"
    ' its thinking off in `extra_body`: `{"thinking": {"type": "disabled"}}`, or for Qwen'
    ' `{"enable_thinking": false}`.'
)

_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_LIMITS = frozenset({"length", "max_tokens", "max_output_tokens", "model_length"})
_FAILURES = {
    **dict.fromkeys(("error", "failed", "abort"), _GAVE_UP),  # gateways, OpenAI, vLLM
    **dict.fromkeys(("insufficient_system_resource", "aborted"), _GAVE_UP),  # DeepSeek
    "network_error": _GAVE_UP,  # GLM
    "malformed_function_call": _GAVE_UP,  # Gemini
    **dict.fromkeys(("content_filter", "content_filtered"), FILTERED),  # OpenAI, Bedrock
    "sensitive": FILTERED,  # GLM
    **dict.fromkeys(("safety", "recitation", "blocklist", "prohibited_content"), FILTERED),
    "model_context_window_exceeded": TOO_LONG,  # GLM, Anthropic
}


_IncompleteStreamError: Any = optional_class("langchain_core.exceptions", "IncompleteStreamError")


class UnfinishedReplyError(_IncompleteStreamError):  # type: ignore[misc]
    """To middleware it is a failure of the model, to retry or to fall back from."""

    def __init__(self, message: str, hint: str = "", reply: AIMessage | None = None) -> None:
        super().__init__(message)
        self.hint = hint
        self.raw_message = reply
        self.is_retryable = hint not in (FILTERED, TOO_LONG)


def finish_reason(metadata: Mapping[str, Any]) -> str:
    """Why a reply ended, under whichever name its provider gives that. Blank if it does not say."""
    details = metadata.get("incomplete_details")
    reasons = [details.get("reason")] if isinstance(details, Mapping) else []
    return str(next(filter(None, [*reasons, *map(metadata.get, _REASON_KEYS)]), "")).lower()


def hit_token_limit(metadata: Mapping[str, Any]) -> bool:
    return finish_reason(metadata) in _LIMITS


def check_whole(chunks: Sequence[ChatGeneration]) -> None:
    """Raise if a reply reports a failure, or holds a tool call that breaks off.

    LangChain closes the open quotes and brackets of streamed arguments, so that `{"city": "Shang`
    would pass for a call. Text that reached the token limit is a reply, as it is without a stream.
    """
    parts = [chunk.message for chunk in chunks if isinstance(chunk.message, AIMessage)]
    if not parts:
        return
    pieces = [part for part in parts if isinstance(part, AIMessageChunk)]
    reply, metadata = add_ai_message_chunks(*pieces) if pieces else parts[0], _metadata(chunks)
    reason, at_limit = finish_reason(metadata), hit_token_limit(metadata)
    if hint := _FAILURES.get(reason):
        raise UnfinishedReplyError(f"The reply ended with the reason `{reason}`.", hint, reply)
    if name := _cut_call(reply, at_limit=at_limit):
        hint = OUT_OF_TOKENS if at_limit else BROKEN
        raise UnfinishedReplyError(f"The call of `{name}` ends in mid-argument.", hint, reply)
    if reply.tool_calls or reply.invalid_tool_calls:
        return
    if at_limit and (ASKED_FOR_TOOL in metadata or not reply.text.strip()):
        raise UnfinishedReplyError("The tokens ran out before an answer.", OUT_OF_TOKENS, reply)
    if reason and ASKED_FOR_TOOL in metadata:
        raise UnfinishedReplyError(
            f"A tool call was needed, and the model wrote: {reply.text[:200]}", _NO_CALL, reply
        )


def check_finished(chunks: Sequence[ChatGeneration]) -> None:
    """As `check_whole`, for OpenAI's protocol, where every reply says why it ended."""
    if chunks and not finish_reason(_metadata(chunks)):
        raise UnfinishedReplyError("The stream ended without a finish reason.", BROKEN)
    check_whole(chunks)


def _metadata(chunks: Sequence[ChatGeneration]) -> dict[str, Any]:
    """The last word on each key. Adding chunks up would join a reason that comes twice."""
    return {
        name: value
        for chunk in chunks
        for fields in (chunk.message.response_metadata, chunk.generation_info or {})
        for name, value in fields.items()
        if value
    }


def _cut_call(reply: AIMessage, *, at_limit: bool) -> str:
    """The tool whose arguments break off. One that LangChain finds invalid cannot run anyway."""
    if not isinstance(reply, AIMessageChunk):
        calls = reply.invalid_tool_calls or reply.tool_calls
        return calls[-1]["name"] or "a tool" if at_limit and calls else ""
    invalid = {call["args"] for call in reply.invalid_tool_calls}
    for call in reply.tool_call_chunks:
        # No text at all means no arguments, unless the limit came just before them.
        text = call["args"] or ("" if at_limit and call is reply.tool_call_chunks[-1] else "{}")
        try:
            json.loads(text, strict=False)
        except ValueError:
            if at_limit or text not in invalid:
                return call["name"] or "a tool"
    return ""
