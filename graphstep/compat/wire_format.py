"""The facts of LangGraph's serialization, which stored data keeps whatever version reads it."""

from __future__ import annotations

from typing import Final

from graphstep.compat.optional import optional

EXT_CONSTRUCTOR_SINGLE_ARG: Final = 0
EXT_CONSTRUCTOR_POS_ARGS: Final = 1
EXT_CONSTRUCTOR_KW_ARGS: Final = 2
EXT_METHOD_SINGLE_ARG: Final = 3
EXT_PYDANTIC_V1: Final = 4
EXT_PYDANTIC_V2: Final = 5
EXT_NUMPY_ARRAY: Final = 6
EXT_DELTA_SNAPSHOT: Final = 7

_MESSAGES = ("base.Base", "human.Human", "ai.AI", "system.System", "chat.Chat", "tool.Tool")
_SAFE = {
    "builtins": "set frozenset",
    "collections": "deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "ipaddress": " ".join(
        f"IPv{n}{kind}" for n in (4, 6) for kind in ("Address", "Interface", "Network")
    ),
    "langchain_core.documents.base": "Document",
    "langchain_core.messages.modifier": "RemoveMessage",
    "langgraph.store.base": "GetOp Item",
    "langgraph.types": "Command Interrupt Overwrite PregelTask Send StateSnapshot TimeoutPolicy",
    "pathlib": "Path PosixPath WindowsPath",
    "pathlib._local": "Path PosixPath WindowsPath",
    "re": "compile",
    "uuid": "UUID",
    "zoneinfo": "ZoneInfo",
} | {
    f"langchain_core.messages.{module}": f"{kind}Message {kind}MessageChunk"
    for module, kind in (each.split(".") for each in (*_MESSAGES, "function.Function"))
}

SAFE_TYPES = frozenset((module, name) for module, names in _SAFE.items() for name in names.split())
"""The classes whose making runs nobody's code. Older versions have no such list."""
SAFE_METHODS = frozenset({("datetime", "datetime", "fromisoformat")})


def is_strict() -> bool:
    """Whether `LANGGRAPH_STRICT_MSGPACK` is on, in a version that has it."""
    return bool(optional("langgraph.checkpoint.serde._msgpack", "STRICT_MSGPACK_ENABLED"))
