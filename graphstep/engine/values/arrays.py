"""numpy's and pandas' values. Neither is imported: a project that has such a value has done so."""

from __future__ import annotations

import sys
from typing import Any


def _is(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_array(value: object) -> bool:
    return _is(value, "numpy", "ndarray")


def is_numpy_scalar(value: object) -> bool:
    return _is(value, "numpy", "generic")


def is_frame(value: object) -> bool:
    return _is(value, "pandas", "DataFrame")


def is_series(value: object) -> bool:
    return _is(value, "pandas", "Series")


def is_bulk(value: object) -> bool:
    """Whether it is an array, a DataFrame, a Series or an index of one."""
    return is_array(value) or is_frame(value) or is_series(value) or _is(value, "pandas", "Index")


def as_lists(value: Any) -> Any:
    """All that a bulk value or a numpy scalar holds, in Python's own containers."""
    if is_frame(value):
        rows = list(map(list, value.itertuples(index=False, name=None)))
        return {"columns": value.columns.tolist(), "index": value.index.tolist(), "data": rows}
    if is_series(value):
        return {"name": value.name, "index": value.index.tolist(), "data": value.tolist()}
    # `tolist` makes a number of a time in nanoseconds, and None of a missing one.
    is_time = (is_array(value) or is_numpy_scalar(value)) and value.dtype.kind in "mM"
    listed = (value.astype(str) if is_time else value).tolist()
    return str(value) if type(listed) is type(value) else listed


def from_lists(old: Any, data: Any) -> Any:
    """The way back, to a value of `old`'s kind. Raises `ValueError` if the data does not fit."""
    try:
        if is_frame(old):
            columns = _labels(old.columns, data["columns"])
            new = type(old)(data["data"], _labels(old.index, data["index"]), columns)
            for name in set(new.columns) & set(old.columns):
                new[name] = _with_type(new[name], old[name].dtype)
            return new
        if is_series(old):
            index = _labels(old.index, data["index"])
            return _with_type(type(old)(data["data"], index, name=data["name"]), old.dtype)
        if not is_array(old):
            return _labels(old, data)
        array = sys.modules["numpy"].array(data, dtype=object if old.dtype == object else None)
        return array if array.dtype.kind == old.dtype.kind == "U" else _with_type(array, old.dtype)
    except (TypeError, LookupError, AttributeError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def _labels(old: Any, names: list[Any]) -> Any:
    if old.nlevels > 1:
        return type(old).from_tuples(list(map(tuple, names)), names=old.names)
    new = _with_type(sys.modules["pandas"].Index(names, name=old.name), old.dtype)
    return old if new.equals(old) else new


def _with_type(new: Any, dtype: Any) -> Any:
    """With the old type, unless that would lose a fraction or a category that was typed."""
    try:
        cast = new.astype(dtype)
    except (TypeError, ValueError):
        return new
    if dtype.kind in "iub" or dtype.name == "category":
        return cast if cast.tolist() == new.tolist() else new
    return cast


def measure(value: Any) -> str:
    """Its length along each axis, and the type of its items if they have one."""
    size = " × ".join(f"{length:,}" for length in value.shape)
    return size if is_frame(value) else ", ".join(filter(None, [size, str(value.dtype)]))


def head(value: Any, items: int) -> Any:
    """The beginning of a bulk value, with at least so many items if it has them, as lists."""
    if is_frame(value):
        part = value.iloc[:items, :items]
        return {name: column.tolist() for name, column in part.items()}
    if is_series(value):
        return dict(value.iloc[:items].items()) if value.index.is_unique else list(value[:items])
    cuts: list[slice] = []
    for length in reversed(value.shape):
        cuts.insert(0, slice(items))
        items = items // max(length, 1) + 1
    part = value[tuple(cuts)] if cuts else value
    if is_array(part) and part.dtype.kind == "f" and part.dtype.itemsize < 8:
        part = part.astype(str).astype(float)  # Or 0.1 would show as 0.10000000149011612.
    return as_lists(part)


def is_same_bulk(old: Any, new: Any) -> bool | None:
    """For two of one type. None if only their items can tell."""
    if old.shape != new.shape:
        return False
    if not is_array(old):
        names = getattr(old, "name", None) if is_series(old) else None
        return bool(old.equals(new)) and (names is None or names == new.name)
    if old.dtype != new.dtype:
        return False
    return None if old.dtype.hasobject else bool(old.tobytes() == new.tobytes())
