"""How a program finds the app that shows its database, and how the two recognise each other.

The app listens on a local socket or pipe, never on the network. It leaves the address and a
random key in a file that only its account can read, and each side proves that it has that key
before anything else is read. The first words are JSON, which any two versions can exchange.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from multiprocessing import AuthenticationError, connection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import platformdirs

from graphstep.errors import WorkerError
from graphstep.storage.database import is_url

PATIENCE_SECONDS = 3.0
"""How long a program waits for an app that is there but does not answer."""
LEAVING = "leaving"
"""What a program tells the app when it stops being watched and its process lives on."""

_LONGEST_GREETING = 1_000_000


class VersionMismatch(WorkerError):
    def __init__(self, *, app: str, program: str) -> None:
        super().__init__(
            f"The app that is running is graphstep {app}, and the program has graphstep {program}."
            " They cannot work together, so its runs are only recorded. Use one version for both."
        )


@dataclass(frozen=True)
class App:
    """A running app, as its file describes it."""

    address: str
    key: str
    url: str
    """Its first page. The query has the owner's token, where a browser needs one."""

    def link(self, page: str, **query: str) -> str:
        return page_link(self.url, page, **query)


def page_link(url: str, page: str, **query: str) -> str:
    """The address of a page of the app at `url`, with the token if `url` has one."""
    origin, _, token = url.partition("/?")
    rest = "&".join(filter(None, [urlencode(query), token]))
    return f"{origin}/{page}{rest and '?'}{rest}"


@dataclass(frozen=True)
class Greeting:
    """What a program says of itself as it connects."""

    version: str
    project: str = ""
    """The key that its runs are stored under. With none, it only keeps the app from idling."""
    command: str = ""
    launch: str = ""
    """The same for all processes of one `graphstep exec`, however often they are restarted."""
    pause: bool = False
    breakpoints: tuple[Mapping[str, Any], ...] = ()


@cache
def own_version() -> str:
    return _installed_version("graphstep") or _installed_version("graphstep-slim") or "unknown"


def is_installed() -> bool:
    """Whether this Python has the full graphstep, and not the slim one or an injected one."""
    return bool(_installed_version("graphstep"))


def made_folder() -> Path:
    """The folder of the apps' files, for this account alone."""
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _folder()


def post(app: App, db: str | Path) -> Path:
    """Leave the file by which programs find an app, and return it for removal."""
    file = made_folder() / f"{_name_for(db)}-{os.getpid()}.json"
    draft = file.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(asdict(app)), encoding="utf-8")
    return draft.replace(file)


def connect(db: str | Path, greeting: Greeting) -> tuple[App, connection.Connection] | None:
    """Connect to the newest app that shows this database, if one answers.

    Raises `VersionMismatch` if there are only apps of another version.
    """
    mismatch = None
    for file, app in _posted(db):
        try:
            line, version = _greet(app, greeting)
        except (ConnectionRefusedError, FileNotFoundError):
            with suppress(OSError):
                file.unlink()  # Its app was killed.
        except (OSError, EOFError, AuthenticationError):
            continue
        else:
            if version == greeting.version:
                return app, line
            line.close()
            mismatch = VersionMismatch(app=version, program=greeting.version)
    if mismatch:
        raise mismatch
    return None


def welcome(line: connection.Connection, key: str) -> Greeting:
    """The app's half of `connect`. Raises `AuthenticationError` or `VersionMismatch`."""
    connection.deliver_challenge(line, bytes.fromhex(key))
    connection.answer_challenge(line, bytes.fromhex(key))
    said = json.loads(line.recv_bytes(_LONGEST_GREETING))
    line.send_bytes(json.dumps({"version": own_version()}).encode())
    if said["version"] != own_version():
        raise VersionMismatch(app=own_version(), program=said["version"])
    return Greeting(**said)


def _installed_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return ""


def _greet(app: App, greeting: Greeting) -> tuple[connection.Connection, str]:
    line = connection.Client(app.address)
    try:
        if not line.poll(PATIENCE_SECONDS):
            raise TimeoutError
        connection.answer_challenge(line, bytes.fromhex(app.key))
        connection.deliver_challenge(line, bytes.fromhex(app.key))
        line.send_bytes(json.dumps(asdict(greeting)).encode())
        return line, json.loads(line.recv_bytes(_LONGEST_GREETING))["version"]
    except BaseException:
        line.close()
        raise


def _posted(db: str | Path) -> Iterator[tuple[Path, App]]:
    found = []
    for file in _folder().glob(f"{_name_for(db)}-*.json"):
        with suppress(OSError, ValueError, KeyError):
            status, said = file.stat(), json.loads(file.read_bytes())
            # Whoever wrote the file could have this process run their calls.
            if not hasattr(os, "geteuid") or status.st_uid == os.geteuid():
                found.append(
                    (status.st_mtime, file, App(said["address"], said["key"], said["url"]))
                )
    for _, file, app in sorted(found, key=lambda each: -each[0]):
        yield file, app


def _folder() -> Path:
    return platformdirs.user_data_path("graphstep") / "apps"


def _name_for(db: str | Path) -> str:
    place = str(db) if is_url(db) else str(Path(db).resolve())
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
