"""Running a graph in memory and without the debugger, while a listener answers its calls."""

from __future__ import annotations

import asyncio
import copy
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.memory import InMemoryStore

from graphstep.compat import hooks
from graphstep.compat.graphs import AnyGraph
from graphstep.compat.listening import Listener, listening
from graphstep.compat.watching import Halted
from graphstep.engine.event_loop import shared_loop


class PlainRun:
    """The graph's own checkpointer, store, cache and compiled breakpoints are left alone."""

    def __init__(
        self,
        graph: AnyGraph,
        listener: Listener,
        *,
        is_async: bool,
        checkpointer: BaseCheckpointSaver[Any] | None = None,
    ) -> None:
        self.graph = graph = copy.copy(graph)
        self.store = InMemoryStore()
        graph.checkpointer, graph.store, graph.cache = checkpointer, self.store, None
        graph.interrupt_before_nodes = graph.interrupt_after_nodes = ()
        self._listener = listener
        self._is_async = is_async

    def invoke(self, input: Any, config: Any, context: Any, **options: Any) -> Any:
        if not self._is_async:
            with hooks.installed(), listening(self._listener):
                return self.graph.invoke(input, config, context=context, **options)

        async def ainvoke() -> Any:
            try:
                with hooks.installed(), listening(self._listener):
                    return await self.graph.ainvoke(input, config, context=context, **options)
            except (Halted, SystemExit) as error:  # These would end the loop that all runs share.
                return error

        output = asyncio.run_coroutine_threadsafe(ainvoke(), shared_loop()).result()
        if isinstance(output, BaseException):
            raise output
        return output
