"""Replacing a method of a library's class for a while, without a trace before or after."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


class Hook:
    """Stands in a class for one of its methods.

    It chooses as the method is looked up, so a call that is not watched gets the library's own
    function, and has no frame of ours in its stack or its traceback.
    """

    def __init__(self, plain: Function, hooked: Function, applies: Callable[[], object]) -> None:
        functools.update_wrapper(self, plain, updated=())
        self.plain = plain
        self.is_removed = False
        self._hooked = functools.wraps(plain)(hooked)
        self._applies = applies

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self._chosen().__get__(instance, owner)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._chosen()(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)  # `inspect` then tells what kind of function it is.

    def _chosen(self) -> Function:
        return self._hooked if not self.is_removed and self._applies() else self.plain


class Patches:
    """A set of replaced attributes that can be put back."""

    def __init__(self) -> None:
        self._replaced: list[tuple[Any, str, object, object]] = []

    def hook(
        self,
        owner: type,
        name: str,
        wrap: Callable[[Function], Function],
        applies: Callable[[], object],
    ) -> None:
        """Call `wrap(method)` instead of a method, wherever `applies()`. It may be missing."""
        if plain := vars(owner).get(name):
            self.replace(owner, name, Hook(plain, wrap(plain), applies))

    def replace(self, owner: Any, name: str, value: object) -> None:
        self._replaced.append((owner, name, vars(owner)[name], value))
        setattr(owner, name, value)

    def undo(self) -> None:
        """Put everything back. What another tool has wrapped since stays, and does nothing."""
        while self._replaced:
            owner, name, plain, ours = self._replaced.pop()
            if isinstance(ours, Hook):
                ours.is_removed = True
            if vars(owner).get(name) is ours:
                setattr(owner, name, plain)
