"""Which versions of LangGraph and its libraries are known to work. This imports none of them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata

KNOWN = {
    "langgraph": ("1.0.0rc1", "1.3.6"),
    "langgraph-checkpoint": ("2.1.0", "4.4.2"),
    "langchain-core": ("1.0.0", "1.9.8"),
}
"""The oldest and the newest tested release of each library whose insides the engine leans on."""


def installed() -> dict[str, str]:
    """The version of each of those libraries that this process would import."""
    found = {}
    for name in KNOWN:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def is_too_old(versions: Mapping[str, str]) -> bool:
    return versions["langgraph"].startswith("0.")


def are_known(versions: Mapping[str, str]) -> bool:
    """Whether they need no self-check. An alpha, a beta or a development build always does."""
    from packaging.version import Version

    def is_known(version: Version, oldest: str, newest: str) -> bool:
        is_early = version.is_devrelease or (version.pre and version.pre[0] != "rc")
        return not is_early and Version(oldest) <= version <= Version(newest)

    return all(
        name in versions and is_known(Version(versions[name]), *KNOWN[name]) for name in KNOWN
    )
