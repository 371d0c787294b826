"""The `await` forms of the commands, which run the graph on their caller's event loop."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from graphstep.common.threads import fulfil_in_thread

_P = ParamSpec("_P")
_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")

_command = threading.local()


def awaiting_loop() -> asyncio.AbstractEventLoop | None:
    """The loop that awaits the command which this thread carries out, if one does."""
    return getattr(_command, "loop", None)


def awaitable(
    command: Callable[Concatenate[_Owner, _P], _Result],
) -> Callable[Concatenate[_Owner, _P], Coroutine[Any, Any, _Result]]:
    """A command that leaves the waiting to a thread. Cancelling it pauses the run."""

    async def awaited(owner: _Owner, /, *arguments: _P.args, **options: _P.kwargs) -> _Result:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()

        def carry_out() -> _Result:
            _command.loop = loop
            try:
                return context.run(command, owner, *arguments, **options)
            finally:
                _command.loop = None

        future: concurrent.futures.Future[_Result] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()
        fulfil_in_thread(future, carry_out)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            getattr(owner, "pause", lambda: None)()
            raise

    awaited.__name__ = awaited.__qualname__ = f"a{command.__name__}"
    awaited.__doc__ = f"As `{command.__name__}`, with the graph on the caller's event loop."
    return awaited
