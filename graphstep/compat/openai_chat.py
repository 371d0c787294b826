"""`ChatOpenAI` for the endpoints of other providers. Importing this needs `langchain_openai`.

The plain class drops a thinking model's `reasoning_content`, in both directions. Of the
providers' packages, `langchain-deepseek` and `langchain-qwq` read it but do not send it back, and
`langchain-moonshot` raises where an agent forces a tool call.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

import langchain_openai
import openai
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

if TYPE_CHECKING:
    from graphstep.models.providers.dialects import Attempt, Dialect

_REASONING = "reasoning_content"


class ChatOpenAI(langchain_openai.ChatOpenAI):
    """It keeps a model's reasoning, and puts each request in its endpoint's dialect."""

    _dialect: Dialect = PrivateAttr()

    def speaking(self, dialect: Dialect) -> ChatOpenAI:
        self._dialect = dialect
        return self

    def _get_request_payload(self, input_: Any, **options: Any) -> dict[str, Any]:
        attempt: Attempt = options.pop("attempt", None) or self._dialect.attempt()
        payload = super()._get_request_payload(input_, **options)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload["messages"], strict=True):
            if sent["role"] == "assistant" and _REASONING in message.additional_kwargs:
                sent[_REASONING] = message.additional_kwargs[_REASONING]
        return attempt.adapted(payload)

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *arguments: Any, **options: Any
    ) -> ChatGenerationChunk | None:
        choice = (chunk.get("choices") or chunk.get("chunk", {}).get("choices") or [{}])[0]
        if choice.get("usage") and not chunk.get("usage"):  # That is where Kimi puts it.
            chunk = {**chunk, "usage": choice["usage"]}
        result = super()._convert_chunk_to_generation_chunk(chunk, *arguments, **options)
        if result and (thought := (choice.get("delta") or {}).get(_REASONING)):
            result.message.additional_kwargs[_REASONING] = thought
        return result

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        while True:
            reply = _Reply(attempt := self._dialect.attempt())
            try:
                yield from map(reply.add, super()._stream(*arguments, attempt=attempt, **options))
                yield from reply.ending()
                return
            except openai.APIError as error:
                if reply.began or not attempt.learn_from(error):
                    raise

    async def _astream(self, *arguments: Any, **options: Any) -> AsyncIterator[ChatGenerationChunk]:
        while True:
            reply = _Reply(attempt := self._dialect.attempt())
            try:
                async for chunk in super()._astream(*arguments, attempt=attempt, **options):
                    yield reply.add(chunk)
                for chunk in reply.ending():
                    yield chunk
                return
            except openai.APIError as error:
                if reply.began or not attempt.learn_from(error):
                    raise

    # Some of Qwen's thinking models answer only in a stream, so `stream=False` gets one too.
    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        return generate_from_stream(self._stream(*arguments, **options))

    async def _agenerate(self, *arguments: Any, **options: Any) -> ChatResult:
        return await agenerate_from_stream(self._astream(*arguments, **options))


class _Reply:
    """One stream. Some servers give a running total in every chunk, and LangChain adds those up."""

    def __init__(self, attempt: Attempt) -> None:
        self.began = False
        self._last = AIMessageChunk(content="")
        self._attempt = attempt

    def add(self, chunk: ChatGenerationChunk) -> ChatGenerationChunk:
        self.began = True
        if isinstance(chunk.message, AIMessageChunk) and chunk.message.usage_metadata:
            self._last.usage_metadata = chunk.message.usage_metadata
            chunk.message.usage_metadata = None
        return chunk

    def ending(self) -> list[ChatGenerationChunk]:
        """A last chunk with the usage, and with what the dialect changed, if there is either."""
        self._last.response_metadata = self._attempt.notes
        has_news = self.began and (self._last.usage_metadata or self._attempt.notes)
        return [ChatGenerationChunk(message=self._last)] if has_news else []
