"""Search by meaning in the store, as `store.index` in langgraph.json asks."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.store.base.embed import ensure_embeddings
from langgraph.store.memory import InMemoryStore

from graphstep.engine.event_loop import on_shared_loop, shared_loop
from graphstep.project.manifest import StoreIndex


def indexed_store(index: StoreIndex, find: Callable[[str], object]) -> InMemoryStore:
    """An empty store, from which graphstep's own takes its index. `find` imports `file.py:name`."""
    embed = _Embeddings(index.embed, find)
    return _ServerStore(index={"dims": index.dims, "embed": embed, "fields": list(index.fields)})


class _ServerStore(InMemoryStore):
    supports_ttl = True


class _Embeddings(Embeddings):
    """Set up when first needed, so that a graph draws without the provider's key."""

    def __init__(self, name: str, find: Callable[[str], object]) -> None:
        self._name = name
        self._find = find
        # Each run indexes the store anew, and must not pay for that again.
        self._vectors: dict[str, list[float]] = {}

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
        if inspect.iscoroutinefunction(self._source):
            return self._embed([text])[0]
        return self._model.embed_query(text)

    def _embed(self, texts: list[str]) -> list[list[float]]:
        if not inspect.iscoroutinefunction(self._source):
            return self._model.embed_documents(texts)
        work = self._model.aembed_documents(texts)
        if not on_shared_loop():
            return asyncio.run_coroutine_threadsafe(work, shared_loop()).result()
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(asyncio.run, work).result()
