"""Hooks that tell a watched task what it reads from, and writes to, a program's own store."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from langgraph.store.base import BaseStore, GetOp, Op, PutOp, SearchOp
from langgraph.store.base.batch import AsyncBatchedBaseStore

from graphstep.compat.patching import Function, Patches
from graphstep.compat.watching import watching

StoreListener: TypeAlias = Callable[[BaseStore, Op, Any], None]
"""It is told the store, what was asked of it, and the result."""

_OPS: dict[str, Callable[..., Op]] = {
    "get": lambda namespace, key, **_: GetOp(namespace, str(key)),
    "search": lambda prefix, **_: SearchOp(prefix),
    "put": lambda namespace, key, value, index=None, **_: PutOp(namespace, str(key), value, index),
    "delete": lambda namespace, key: PutOp(namespace, str(key), None),
}


def hook_stores(patches: Patches, listener: StoreListener) -> None:
    """`batch` would be one hook, but some stores call it from a task of their own."""
    for name, op_of in _OPS.items():
        patches.hook(BaseStore, name, _telling(listener, op_of), _is_in_program)
        for owner in (BaseStore, AsyncBatchedBaseStore):
            patches.hook(owner, f"a{name}", _atelling(listener, op_of), _is_in_program)


def _is_in_program() -> bool:
    caller = watching()
    return caller is not None and caller.saver is None


def _telling(listener: StoreListener, op_of: Callable[..., Op]) -> Callable[[Function], Function]:
    def hook(plain: Function) -> Function:
        def call(self: BaseStore, *arguments: Any, **options: Any) -> Any:
            result = plain(self, *arguments, **options)
            listener(self, op_of(*arguments, **options), result)
            return result

        return call

    return hook


def _atelling(listener: StoreListener, op_of: Callable[..., Op]) -> Callable[[Function], Function]:
    def hook(plain: Function) -> Function:
        async def call(self: BaseStore, *arguments: Any, **options: Any) -> Any:
            result = await plain(self, *arguments, **options)
            listener(self, op_of(*arguments, **options), result)
            return result

        return call

    return hook
