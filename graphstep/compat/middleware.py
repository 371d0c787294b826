"""LangChain's middleware classes, to tell layers by. One that is missing has no instances."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from graphstep.compat.optional import optional_class

if TYPE_CHECKING:
    from langchain.agents.middleware import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if not name.endswith("Middleware"):
            raise AttributeError(name)
        return optional_class("langchain.agents.middleware", name)
