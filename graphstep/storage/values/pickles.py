"""All pickling of values: for objects that are more than their fields, such as a DataFrame."""

from __future__ import annotations

import copyreg
import io
import pickle
import types
from typing import Any

from graphstep.common.names import find, name_of
from graphstep.storage.values.classes import class_at, label_of
from graphstep.storage.values.keeper import Keeper

_PROTOCOL = 5


def dumps(value: object, keeper: Keeper) -> bytes | None:
    """None for what cannot be copied, such as a connection or a lock."""
    if type(value) is object or (isinstance(value, type | types.FunctionType) and _is_local(value)):
        return None  # Its identity is all that there is to it.
    file = io.BytesIO()
    try:
        _Pickler(file, keeper).dump(value)
    except Exception:  # A class's own `__reduce__` may raise anything.
        return None
    return file.getvalue()


def loads(data: bytes, keeper: Keeper) -> Any:
    """This runs whatever the bytes say. Check their signature first."""
    return _Unpickler(data, keeper).load()


def local_class(label: str) -> type:
    """Stored pickles name this function."""
    if (kind := class_at(label, may_import=True)) is None:
        raise LookupError(label)
    return kind


def local_function(token: str) -> Any:
    """Stored pickles name this function, and `loads` puts its keeper in its place."""
    raise LookupError(token)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, keeper: Keeper) -> None:
        super().__init__(file, _PROTOCOL)
        self._keeper = keeper

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and _is_local(value):
            label = label_of(value)
            self._keeper.class_signature(value, label)
            return local_class, (label,)
        if type(value) is types.FunctionType and _is_local(value):
            return local_function, (self._keeper.keep(value),)
        if isinstance(value, BaseException) and _has_own_constructor(type(value)):
            return copyreg.__newobj__, (type(value), *value.args), vars(value)  # type: ignore[attr-defined]
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, keeper: Keeper) -> None:
        super().__init__(io.BytesIO(data))
        self._keeper = keeper

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._keeper.find if found is local_function else found


def _is_local(value: Any) -> bool:
    return value.__module__ != "builtins" and find(name_of(value)) is not value


def _has_own_constructor(kind: type[BaseException]) -> bool:
    """Pickle would call it with the error's `args`, which many take otherwise."""
    is_usual = kind.__reduce__ is BaseException.__reduce__
    return is_usual and isinstance(kind.__init__, types.FunctionType)
