"""Where a database is, as a user types it, and how to name it without its password."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from graphstep.errors import InputError

_LONGEST = 4096
_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_CREDENTIALS = re.compile(r":.*@|(password|pwd)\s*=|\b(host|dbname)\s*=", re.IGNORECASE | re.DOTALL)
_EXAMPLE = "postgresql://user@host:5432/database"
_EXPECTED = f"Give the path of a SQLite file, or a URL such as {_EXAMPLE}."


@dataclass(frozen=True)
class Location:
    kind: Literal["sqlite", "postgres"]
    name: str
    """Safe to show: a file's full path, or a URL without its password and options."""
    url: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    """One that was given apart from the URL."""


def locate(text: str, password: str = "") -> Location:
    """No error quotes text that could hold a password."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if not text or len(text) > _LONGEST or "\0" in text:
        raise InputError(_EXPECTED)
    if (url := _SCHEME.fullmatch(text)) is None:
        return _file(text)
    scheme, rest = url[1].lower(), url[2]
    if scheme in ("postgres", "postgresql"):
        return _server(rest, password)
    if scheme == "sqlite":
        return _file(rest.removeprefix("/"))
    if scheme == "file":
        return _file(unquote(rest))
    raise InputError(f"graphstep cannot read a `{scheme}` database. {_EXPECTED}")


def _file(text: str) -> Location:
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (Path's raises on `~nobody`)
    if os.path.isfile(path):
        return Location("sqlite", str(path))
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. {_EXPECTED}")
    if _CREDENTIALS.search(text):
        raise InputError(f"That is neither a file nor a URL. {_EXPECTED}")
    raise InputError(f"There is no file {path}.")


def _server(rest: str, password: str) -> Location:
    credentials, at, place = rest.rpartition("@")
    # libpq would take a part of the password for the host, look that up, and quote it.
    if re.search(r"[@/]|^[^:]*\?", credentials):
        raise InputError(
            "This URL has an `@` or a `/` inside a password, a name or an option. Write `@` as"
            " `%40` and `/` as `%2F` there, or give the password apart from the URL."
        )
    place = place.partition("?")[0]
    hosts = place.partition("/")[0].split(",")
    if "=" in place or not all(re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?", host) for host in hosts):
        raise InputError(f"This URL is not of the form {_EXAMPLE}?option=value.")
    name = f"postgresql://{credentials.partition(':')[0]}{at}{place}"
    return Location("postgres", name, f"postgresql://{rest}", password)
