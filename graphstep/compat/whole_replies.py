"""A chat model whose replies are checked as they end, inside the call that is recorded."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cache, wraps
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

Check = Callable[[Sequence[ChatGeneration]], None]
"""Given a reply, whole or in chunks, it raises if the reply must not be used."""


def checked(model: BaseChatModel, check: Check) -> BaseChatModel:
    """The same model, with a check at the end of each reply."""
    # `init_chat_model` picks the class and makes the instance in one go.
    object.__setattr__(model, "__class__", _subclass(type(model), check))
    return model


@cache
def _subclass(plain: Any, check: Check) -> type:
    def stream(self: Any, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        chunks = []
        for chunk in plain._stream(self, *arguments, **options):
            chunks.append(chunk)
            yield chunk
        check(chunks)

    async def astream(
        self: Any, *arguments: Any, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        chunks = []
        async for chunk in plain._astream(self, *arguments, **options):
            chunks.append(chunk)
            yield chunk
        check(chunks)

    def generate(self: Any, *arguments: Any, **options: Any) -> ChatResult:
        result: ChatResult = plain._generate(self, *arguments, **options)
        check(result.generations[:1])
        return result

    async def agenerate(self: Any, *arguments: Any, **options: Any) -> ChatResult:
        result: ChatResult = await plain._agenerate(self, *arguments, **options)
        check(result.generations[:1])
        return result

    ours = {"_stream": stream, "_astream": astream, "_generate": generate, "_agenerate": agenerate}
    # LangChain goes by which methods are overridden, and by their signatures.
    methods = {
        name: wraps(getattr(plain, name))(method)
        for name, method in ours.items()
        if getattr(plain, name) is not getattr(BaseChatModel, name)
    }
    # Caches and traces know a model by the name and the module of its class.
    return type(plain.__name__, (plain,), {"__module__": plain.__module__, **methods})
