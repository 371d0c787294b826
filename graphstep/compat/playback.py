"""Giving a caller a reply that is at hand, with the chunks and events that a model would send."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel

from graphstep.compat.replies import Reply, Way
from graphstep.errors import RunStateError


def callbacks_for(
    reply: Reply, model: Any, run_manager: Any, options: dict[str, Any], *, is_async: bool
) -> Iterator[Any]:
    """Tell the callbacks of an `invoke` of each piece. An async caller awaits what is yielded."""
    if run_manager is None:
        return
    heard = list(reply.heard("invoke"))
    asking = {**options, "async_api": is_async, "run_manager": run_manager}
    wants_events = getattr(model, "_should_use_protocol_streaming", lambda **_: False)
    if not heard and wants_events(**asking):
        name = f"_{'a' * is_async}replay_v2_events_for_cache_hit"
        yield getattr(model, name)(reply.generations, run_manager=run_manager, **options)
    elif not heard and model._should_stream(**asking):
        chunk = reply.as_one_chunk()
        heard = [(chunk.message.content, chunk)]
    for piece in heard:
        if isinstance(piece, tuple):
            yield run_manager.on_llm_new_token(piece[0], chunk=piece[1])
        elif hasattr(run_manager, "on_stream_event"):
            yield run_manager.on_stream_event(piece)


def streaming(reply: Reply, model: BaseChatModel, way: Way) -> BaseChatModel:
    """A twin of the model that streams this reply, so LangChain does all else as it would."""
    heard = list(reply.heard(way))
    events = [each for each in heard if isinstance(each, dict)]
    chunks = [each[1] for each in heard if isinstance(each, tuple)] or [reply.as_one_chunk()]

    def play(*_: object, **__: object) -> Iterator[Any]:
        yield from events or chunks
        if reply.partial:
            raise RunStateError(
                "The recorded run stopped reading the model's reply here, so the rest cannot be"
                " replayed. Fork it again, and ask the model afresh."
            )

    async def aplay(*_: object, **__: object) -> AsyncIterator[Any]:
        for piece in play():
            yield piece

    return model.model_copy(
        update={
            "rate_limiter": None,
            "_requires_finish_signal": lambda: False,
            "_stream": play,
            "_astream": aplay,
            "_stream_chat_model_events": play if events else None,
            "_astream_chat_model_events": aplay if events else None,
        }
    )
