"""Objects as LangGraph's serializer wrote them: in 0.2.0's runs, and in copied threads.

Its own decoder imports and calls whatever a value names, so it is not used.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from graphstep.common.names import find
from graphstep.compat import wire_format as wire
from graphstep.compat.vetting import is_data_class
from graphstep.storage.values import objects
from graphstep.storage.values.kinds import BUILDERS, array
from graphstep.storage.values.losses import Loss

_SAFE_TYPES = wire.SAFE_TYPES | {("pydantic.types", name) for name in ("SecretStr", "SecretBytes")}


def stock_object(code: int, content: Any, losses: list[Loss]) -> Any:
    """The object, or its plain content with a note in `losses`."""
    if code == wire.EXT_DELTA_SNAPSHOT:
        return BUILDERS["delta"](content)
    if code == wire.EXT_NUMPY_ARRAY:
        try:
            return array(*content)
        except (ImportError, ValueError, TypeError):
            losses.append(Loss("ndarray", "unreadable"))
            return losses[-1].stand_in()
    module, name, payload, *method = content
    try:
        if code == wire.EXT_METHOD_SINGLE_ARG:
            if (module, name, *method) in wire.SAFE_METHODS:
                return getattr(find(f"{module}:{name}"), method[0])(payload)
        elif (module, name) == ("langgraph.types", "Send"):
            return BUILDERS["Send"](*[*payload, None][:3])
        elif (module, name) in _SAFE_TYPES and module.startswith("pathlib"):
            flavour = PureWindowsPath if name == "WindowsPath" else PurePosixPath
            return BUILDERS[flavour.__name__.removeprefix("Pure")](str(flavour(*payload)))
        elif (module, name) in _SAFE_TYPES:
            return _constructed(getattr(import_module(module), name), code, payload)
        elif isinstance(kind := find(f"{module}:{name}"), type):
            if objects.needs_no_signature(kind) or is_data_class(kind):
                return _constructed(kind, code, payload)
            if objects.form_of(kind) in ("model", "dataclass", "namedtuple"):
                return objects.build(kind, payload)  # Its constructor may open a shell.
    except Exception:  # A constructor may raise anything.
        losses.append(Loss(str(name), "unreadable"))
    else:
        losses.append(Loss(str(name), "unknown"))
    return payload


def _constructed(kind: Any, code: int, payload: Any) -> Any:
    if code == wire.EXT_CONSTRUCTOR_SINGLE_ARG:
        return kind(payload)
    if code == wire.EXT_CONSTRUCTOR_POS_ARGS:
        return kind(*payload)
    try:
        return kind(**payload)
    except Exception:
        if code == wire.EXT_PYDANTIC_V1:
            return kind.construct(**payload)
        return objects.build(kind, payload)
