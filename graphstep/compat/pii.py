"""The place between a message and a PII layer's detector, which LangChain does not offer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import PIIMiddleware

from graphstep.compat.patching import Function, Patches


def before_pii_search(check: Callable[[str], None], applies: Callable[[], object]) -> None:
    """For the rest of the process, have `check` see each text first, wherever `applies()`."""

    def checking(plain: Function) -> Function:
        def process(self: Any, content: Any) -> Any:
            check(content if isinstance(content, str) else str(content))
            return plain(self, content)

        return process

    Patches().hook(PIIMiddleware, "_process_content", checking, applies)
