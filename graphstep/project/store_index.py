"""Search by meaning in the store, as `store.index` in langgraph.json asks."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.store.base.embed import ensure_embeddings
from langgraph.store.memory import InMemoryStore

from graphstep.engine.event_loop import on_shared_loop, shared_loop
from graphstep.models.providers.billing import Bill
from graphstep.models.providers.environment import Budget
from graphstep.project.manifest import StoreIndex

_KEPT_QUERIES = 32


def indexed_store(
    index: StoreIndex, find: Callable[[str], object], budget: Budget | None = None
) -> InMemoryStore:
    """An empty store, from which graphstep's own takes its index. `find` imports `file.py:name`."""
    embed = _Embeddings(index.embed, find, budget)
    return _ServerStore(index={"dims": index.dims, "embed": embed, "fields": list(index.fields)})


class _ServerStore(InMemoryStore):
    supports_ttl = True


class _Embeddings(Embeddings):
    """Set up when first needed, so that a graph draws without the provider's key."""

    def __init__(self, name: str, find: Callable[[str], object], budget: Budget | None) -> None:
        self._name = name
        self._find = find
        self._budget = budget
        # Each run indexes the store anew, and must not pay for that again.
        self._vectors: dict[str, list[float]] = {}
        # One search asks for its query's once for each layer of the store.
        self._query_vector = lru_cache(_KEPT_QUERIES)(self._embed_query)

    @cached_property
    def _source(self) -> Any:
        is_file = self._name.rpartition(":")[0].endswith(".py")
        return self._find(self._name) if is_file else self._name

    @cached_property
    def _model(self) -> Embeddings:
        return ensure_embeddings(self._source)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._embed(new), strict=True))
        return [self._vectors[text] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self._query_vector(text)

    def _embed_query(self, text: str) -> list[float]:
        if inspect.iscoroutinefunction(self._source):
            return self._embed([text])[0]
        with self._billed():
            return self._model.embed_query(text)

    @contextmanager
    def _billed(self) -> Iterator[None]:
        """A provider's model is paid for. What a function of the project costs is not known."""
        bill = Bill(self._budget if isinstance(self._source, str) else None)
        bill.charge()
        bill.take_retries()
        try:
            yield
        except Exception as error:
            bill.settle(error)
            raise
        bill.settle(None)

    def _embed(self, texts: list[str]) -> list[list[float]]:
        if not inspect.iscoroutinefunction(self._source):
            with self._billed():
                return self._model.embed_documents(texts)
        work = self._model.aembed_documents(texts)
        if not on_shared_loop():
            return asyncio.run_coroutine_threadsafe(work, shared_loop()).result()
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(asyncio.run, work).result()
