"""Reading annotations that may name what only a type checker imports.

From Python 3.14 on such an annotation needs no quotes, and raises `NameError` when it is read.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format, ForwardRef, get_annotations

    def written_annotations(owner: object) -> dict[str, Any]:
        """A class's or function's own annotations. One that cannot be evaluated is its text."""
        try:
            found = get_annotations(owner, format=Format.FORWARDREF)
        except TypeError:
            return {}
        return {
            name: hint.__forward_arg__ if isinstance(hint, ForwardRef) else hint
            for name, hint in found.items()
        }

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)

else:

    def written_annotations(owner: object) -> dict[str, Any]:
        return dict(getattr(owner, "__annotations__", {}))

    signature_of = inspect.signature
