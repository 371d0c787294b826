"""Hooks around every call of a chat model or a tool that a watched task makes.

A callback could see these calls, but could neither answer one nor wait without blocking.
"""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.tools import BaseTool

from graphstep.compat.listening import listener, may_be_heard
from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.patching import Patches
from graphstep.compat.playback import callbacks_for, streaming
from graphstep.compat.replies import Reply, Tape, Way
from graphstep.compat.tool_calls import hooked_arun, hooked_run
from graphstep.compat.watching import ModelCallWatch, watching

# A model that passes a request on to another has made one call, not two.
_inside_model: ContextVar[bool] = ContextVar("graphstep_inside_model", default=False)
_tape: ContextVar[Tape | None] = ContextVar("graphstep_tape", default=None)
_END = object()


def hook_calls(patches: Patches) -> None:
    for owner, name, hook in (
        (BaseChatModel, "_generate_with_cache", _generate),
        (BaseChatModel, "_agenerate_with_cache", _agenerate),
        (BaseChatModel, "stream", functools.partial(_stream, way="stream")),
        (BaseChatModel, "astream", functools.partial(_astream, way="stream")),
        (BaseChatModel, "_iter_v2_events", functools.partial(_stream, way="events")),
        (BaseChatModel, "_aiter_v2_events", functools.partial(_astream, way="events")),
        (CallbackManagerForLLMRun, "on_llm_new_token", _on_token),
        (AsyncCallbackManagerForLLMRun, "on_llm_new_token", _on_token),
        (CallbackManagerForLLMRun, "on_stream_event", _on_event),
        (AsyncCallbackManagerForLLMRun, "on_stream_event", _on_event),
        (BaseTool, "run", hooked_run),
        (BaseTool, "arun", hooked_arun),
    ):
        patches.hook(owner, name, hook, may_be_heard)  # Early versions have no events.


class _Call:
    """One call of a model. Without a `watch` it is none of ours, or part of another."""

    def __init__(self, watch: ModelCallWatch | None, way: Way) -> None:
        self.watch = watch
        self.hold = watch.hold if watch else None
        self.messages: list[BaseMessage] | None = getattr(watch, "rewritten", None)
        """What to send in place of the caller's, in a fork that has another prompt."""
        self._way: Way = way
        self._tape = Tape(way)
        self._has_ended = watch is None

    def stand_in(self) -> Reply | None:
        result = self.watch.stand_in() if self.watch else None
        return None if result is None else Reply.of(result)

    def streamer(self, model: BaseChatModel) -> BaseChatModel:
        reply = self.stand_in()
        return model if reply is None else streaming(reply, model, self._way)

    @contextmanager
    def working(self, *, heard: bool = True) -> Iterator[None]:
        """Around the model's own code. Pieces that nobody hears need not be kept."""
        inside = _inside_model.set(_inside_model.get() or self.watch is not None)
        # The events of an `invoke` come through the hook for events, and are its own.
        is_part = self.watch is None and self._way == "events"
        tape = _tape.set(_tape.get() if is_part else self._tape if self.watch and heard else None)
        try:
            yield
        finally:
            _tape.reset(tape)
            _inside_model.reset(inside)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._end(error)
            raise
        except GeneratorExit:
            self.stream_ended(partial=True)
            raise

    def returned(self, result: ChatResult) -> None:
        self._end(self._tape.reply(result))

    def stream_ended(self, *, partial: bool = False) -> None:
        if not self._has_ended and self._tape.pieces:
            self._end(self._tape.streamed_reply(partial=partial))

    def passing_on(self, piece: object) -> None:
        """A reader of events leaves at the last one, and never asks for another."""
        if isinstance(piece, dict) and piece.get("event") == "message-finish":
            self.stream_ended()

    def _end(self, outcome: ChatResult | BaseException) -> None:
        if self.watch and not self._has_ended:
            self._has_ended = True
            self.watch.ended(outcome)


def _begin(
    model: BaseChatModel, messages: list[BaseMessage], stop: Any, options: dict[str, Any], way: Way
) -> _Call:
    caller = listener()
    if caller is None or _inside_model.get():
        return _Call(None, way)
    settings = ModelSettings(model, messages, stop, options, streamed=way != "invoke")
    return _Call(caller.model_call(settings.name, messages, settings), way)


def _begin_stream(
    model: BaseChatModel, input: Any, given: dict[str, Any], way: Way, *, is_async: bool
) -> _Call | None:
    """None where there is nothing to do but let the model stream."""
    own = ("config", "stop") if way == "stream" else ("run_manager", "stream", "stop")
    options = {name: value for name, value in given.items() if name not in own}
    asking = {**options, "stream": True, "async_api": is_async}
    # A model that cannot stream falls back on `invoke`, which has its own hook.
    if not listener() or (way == "stream" and not model._should_stream(**asking)):
        return None
    return _begin(model, model._convert_input(input).to_messages(), given.get("stop"), options, way)


def _generate(plain: Callable[..., Any]) -> Callable[..., Any]:
    def generate(
        self: BaseChatModel,
        messages: Any,
        stop: Any = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Any:
        call = _begin(self, messages, stop, options, "invoke")
        if call.hold:
            call.hold.wait()
        with call.reporting(), call.working(heard=bool(run_manager and run_manager.handlers)):
            if reply := call.stand_in():
                list(callbacks_for(reply, self, run_manager, options, is_async=False))
                result = reply.result()
            else:
                result = plain(self, call.messages or messages, stop, run_manager, **options)
        call.returned(result)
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
        call = _begin(self, messages, stop, options, "invoke")
        if call.hold:
            await call.hold.await_turn()
        with call.reporting(), call.working(heard=bool(run_manager and run_manager.handlers)):
            if reply := call.stand_in():
                for told in callbacks_for(reply, self, run_manager, options, is_async=True):
                    await told
                result = reply.result()
            else:
                result = await plain(self, call.messages or messages, stop, run_manager, **options)
        call.returned(result)
        return result

    return agenerate


def _stream(plain: Callable[..., Any], way: Way) -> Callable[..., Any]:
    def stream(self: BaseChatModel, input: Any, *config: Any, **options: Any) -> Iterator[Any]:
        if (call := _begin_stream(self, input, options, way, is_async=False)) is None:
            yield from plain(self, input, *config, **options)
            return
        if call.hold:
            call.hold.wait()
        with (
            call.reporting(),
            closing(
                plain(call.streamer(self), call.messages or input, *config, **options)
            ) as pieces,
        ):
            while True:
                with call.working():
                    if (piece := next(pieces, _END)) is _END:
                        break
                call.passing_on(piece)
                yield piece
        call.stream_ended()

    return stream


def _astream(plain: Callable[..., Any], way: Way) -> Callable[..., Any]:
    async def astream(
        self: BaseChatModel, input: Any, *config: Any, **options: Any
    ) -> AsyncIterator[Any]:
        if (call := _begin_stream(self, input, options, way, is_async=True)) is None:
            async for piece in plain(self, input, *config, **options):
                yield piece
            return
        if call.hold:
            await call.hold.await_turn()
        with call.reporting():
            async with aclosing(
                plain(call.streamer(self), call.messages or input, *config, **options)
            ) as pieces:
                while True:
                    with call.working():
                        if (piece := await anext(pieces, _END)) is _END:
                            break
                    call.passing_on(piece)
                    yield piece
        call.stream_ended()

    return astream


def _on_token(plain: Callable[..., Any]) -> Callable[..., Any]:
    """This hook serves the async method too, whose coroutine it hands on."""

    def on_token(self: Any, token: Any, **options: Any) -> Any:
        if caller := watching():
            caller.heard_token(self.run_id, token, options.get("chunk"))
        if tape := _tape.get():
            tape.add_token(token, options.get("chunk"))
        return plain(self, token, **options)

    return on_token


def _on_event(plain: Callable[..., Any]) -> Callable[..., Any]:
    def on_event(self: Any, event: Any, **options: Any) -> Any:
        if tape := _tape.get():
            tape.add_event(event)
        return plain(self, event, **options)

    return on_event
