"""Hooks around every call of a chat model or a tool that a watched task makes.

A callback could see these calls, but could neither answer one nor wait without blocking.
"""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool

from graphstep.compat.listening import listener
from graphstep.compat.watching import ModelCallWatch, Pass

# A model that passes a request on to another has made one call, not two.
_inside_model: ContextVar[bool] = ContextVar("graphstep_inside_model", default=False)


def hook_calls() -> None:
    for owner, name, hook in (
        (BaseChatModel, "_generate_with_cache", _generate),
        (BaseChatModel, "_agenerate_with_cache", _agenerate),
        (BaseChatModel, "stream", _stream),
        (BaseChatModel, "astream", _astream),
        (BaseTool, "run", _run),
        (BaseTool, "arun", _arun),
    ):
        plain = getattr(owner, name)
        setattr(owner, name, functools.wraps(plain)(hook(plain)))


def _model_call(
    model: BaseChatModel, messages: list[BaseMessage], stop: Any, options: dict[str, Any]
) -> ModelCallWatch | None:
    caller = listener()
    if caller is None or _inside_model.get():
        return None
    settings = model._get_invocation_params(stop=stop, **options)
    name = settings.get("model") or settings.get("model_name") or model._llm_type
    return caller.model_call(str(name), messages, settings)


def _streamed_call(
    model: BaseChatModel, input: Any, options: dict[str, Any], *, is_async: bool
) -> ModelCallWatch | None:
    options = {key: value for key, value in options.items() if key != "config"}
    stop = options.pop("stop", None)
    # A model that cannot stream falls back on `invoke`, which has its own hook.
    if not listener() or not model._should_stream(
        async_api=is_async, **{**options, "stream": True}
    ):
        return None
    return _model_call(model, model._convert_input(input).to_messages(), stop, options)


@contextmanager
def _reporting(call: ModelCallWatch) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        call.ended(error)
        raise


@contextmanager
def _outermost() -> Iterator[None]:
    token = _inside_model.set(True)
    try:
        yield
    finally:
        _inside_model.reset(token)


def _generate(plain: Callable[..., Any]) -> Callable[..., Any]:
    def generate(
        self: BaseChatModel,
        messages: Any,
        stop: Any = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Any:
        if (call := _model_call(self, messages, stop, options)) is None:
            return plain(self, messages, stop, run_manager, **options)
        if call.hold:
            call.hold.wait()
        with _reporting(call), _outermost():
            result = call.stand_in() or plain(self, messages, stop, run_manager, **options)
        call.ended(result)
        return result

    return generate


def _agenerate(plain: Callable[..., Any]) -> Callable[..., Any]:
    async def agenerate(
        self: BaseChatModel,
        messages: Any,
        stop: Any = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Any:
        if (call := _model_call(self, messages, stop, options)) is None:
            return await plain(self, messages, stop, run_manager, **options)
        if call.hold:
            await call.hold.await_turn()
        with _reporting(call), _outermost():
            result = call.stand_in() or await plain(self, messages, stop, run_manager, **options)
        call.ended(result)
        return result

    return agenerate


def _stream(plain: Callable[..., Any]) -> Callable[..., Any]:
    def stream(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> Iterator[Any]:
        if (call := _streamed_call(self, input, options, is_async=False)) is None:
            yield from plain(self, input, config, **options)
            return
        if call.hold:
            call.hold.wait()
        with _collecting(call) as chunks:
            for chunk in _stand_in_chunks(call) or plain(self, input, config, **options):
                chunks.append(chunk)
                yield chunk

    return stream


def _astream(plain: Callable[..., Any]) -> Callable[..., Any]:
    async def astream(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> AsyncIterator[Any]:
        if (call := _streamed_call(self, input, options, is_async=True)) is None:
            async for chunk in plain(self, input, config, **options):
                yield chunk
            return
        if call.hold:
            await call.hold.await_turn()
        with _collecting(call) as chunks:
            if stand_in := _stand_in_chunks(call):
                chunks.extend(stand_in)
                yield stand_in[0]
                return
            async for chunk in plain(self, input, config, **options):
                chunks.append(chunk)
                yield chunk

    return astream


@contextmanager
def _collecting(call: ModelCallWatch) -> Iterator[list[AIMessageChunk]]:
    """Report the chunks as one reply, also when the reader leaves before the last."""
    chunks: list[AIMessageChunk] = []

    def report() -> None:
        reply = message_chunk_to_message(add_ai_message_chunks(*chunks))
        call.ended(ChatResult(generations=[ChatGeneration(message=reply)]))

    with _reporting(call):
        try:
            yield chunks
        except GeneratorExit:
            report()
            raise
    report()


def _stand_in_chunks(call: ModelCallWatch) -> list[AIMessageChunk]:
    if (result := call.stand_in()) is None:
        return []
    fields = result.generations[0].message.model_dump(exclude={"type"})
    return [AIMessageChunk(**fields, chunk_position="last")]


def _tool_call(tool: BaseTool, tool_input: Any) -> Pass | None:
    if (caller := listener()) is None:
        return None
    shown = _not_injected(tool, tool_input) if isinstance(tool_input, dict) else tool_input
    return caller.tool_call(tool.name, shown)


def _not_injected(tool: BaseTool, arguments: dict[str, Any]) -> dict[str, Any]:
    if hasattr(tool, "_filter_injected_args"):
        return tool._filter_injected_args(arguments)
    asked = getattr(tool.tool_call_schema, "model_fields", arguments)
    return {name: value for name, value in arguments.items() if name in asked}


def _run(plain: Callable[..., Any]) -> Callable[..., Any]:
    def run(self: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        if hold := _tool_call(self, tool_input):
            hold.wait()
        return plain(self, tool_input, *arguments, **options)

    return run


def _arun(plain: Callable[..., Any]) -> Callable[..., Any]:
    async def arun(self: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        if hold := _tool_call(self, tool_input):
            await hold.await_turn()
        return await plain(self, tool_input, *arguments, **options)

    return arun
