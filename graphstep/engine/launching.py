"""An execution that graphstep invokes itself, on our checkpointer and store."""

from __future__ import annotations

import asyncio
import contextvars
import copy
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from graphstep.common.threads import fulfil_in_thread
from graphstep.compat import hooks
from graphstep.compat.layers import hook_layers
from graphstep.compat.loop import WatchedLoop
from graphstep.engine import event_loop
from graphstep.engine.execution import Execution
from graphstep.engine.frame import Frame, open_root
from graphstep.engine.layers.walk import LayerTracing
from graphstep.engine.lines.pausing import hook_lines
from graphstep.engine.run_store import RunStore
from graphstep.engine.server_config import invocation_config
from graphstep.storage.store import Store

_live: WeakSet[Launched] = WeakSet()


def _halt_all() -> None:
    for execution in list(_live):
        execution.halt()


hooks.more_hooks.append(lambda patches: hook_layers(patches, LayerTracing()))
hooks.more_hooks.append(hook_lines)
with suppress(RuntimeError):  # Python is already shutting down.
    hooks.before_threads_are_joined(_halt_all)


class Launched(Execution):
    """A sync graph gets a thread of its own, and an async one a task on an event loop."""

    stand_in_for: Callable[[Any], Any] | None = None
    """Gives what a subgraph is to use in place of a checkpointer or a store of its own."""
    _cancel: Callable[[], object] | None = None

    def launch(
        self,
        input: Any,
        store: Store,
        context: contextvars.Context,
        loop: asyncio.AbstractEventLoop | None,
        *,
        is_new: bool,
    ) -> None:
        """With a `loop` the graph is awaited there. A new input is stored only once accepted."""
        graph = copy.copy(self.resources.graph)
        graph.checkpointer, graph.store = self.saver, RunStore(store, self.gate.check)
        config: Any
        config, graph_context = self.settings.ready(graph.context_schema)
        config = invocation_config(config, self.history.events, is_new=is_new)
        thread = self.history.thread or self.run_id
        configurable = {
            "thread_id": config.get("thread_id", thread),
            **(config.get("configurable") or {}),
        }
        config = {**config, "configurable": configurable}
        self.is_on_trial = is_new
        if self.resources.notice:
            self.recorder.notice(self.resources.notice)
        context = context.copy()
        context.run(hooks.begin, self)
        self.future.add_done_callback(lambda future: self.conclude(future.exception()))
        _live.add(self)
        self.gate.event_loop = self.monitor.event_loop = loop

        def invoke() -> Any:
            with hooks.installed():
                return context.run(graph.invoke, input, config, context=graph_context)

        if loop:
            self._await(loop, lambda: graph.ainvoke(input, config, context=graph_context), context)
        else:
            fulfil_in_thread(self.future, invoke)

    def _await(
        self,
        loop: asyncio.AbstractEventLoop,
        invoke: Callable[[], Awaitable[Any]],
        context: contextvars.Context,
    ) -> None:
        async def run() -> None:
            try:
                with hooks.installed():
                    output = await invoke()
            except BaseException as error:
                if (task := asyncio.current_task(loop)) and task.cancelling():
                    self.halt()  # The caller's loop is closing. The run stays where it is.
                self.future.set_exception(error)
            else:
                self.future.set_result(output)

        def begin() -> None:
            task = loop.create_task(run(), context=context)
            self._cancel = lambda: loop.call_soon_threadsafe(task.cancel)

        loop.call_soon_threadsafe(begin)

    def shield(self, own: Any) -> Any:
        return self.stand_in_for(own) if self.stand_in_for else own

    def open_frame(self, loop: WatchedLoop) -> Frame:
        return open_root(self, loop)

    def halt(self) -> None:
        with self.monitor:
            was_over = self.over
            super().halt()
            if self._cancel and not was_over:
                with suppress(RuntimeError):  # The caller's loop has been closed.
                    self._cancel()

    def free_event_loop(self) -> None:
        loop = self.gate.event_loop
        if isinstance(loop, event_loop.SharedLoop) and not self.wait_ended(0.05):
            event_loop.abandon_if_blocked(loop)
