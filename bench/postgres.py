"""A Postgres server of our own, in a temporary folder. The tests use it too."""

from __future__ import annotations

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "s3cret-of-the-tests"
_SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"


def programs() -> Path:
    """The folder of `initdb`. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ.get("PATH", ""), *debian, Path(sys.prefix, "postgres", "bin")]
    if (initdb := shutil.which("initdb", path=os.pathsep.join(map(str, folders)))) is None:
        raise RuntimeError("Postgres is not installed. `make postgres` installs it.")
    return Path(initdb).resolve().parent


@contextmanager
def postgres() -> Iterator[str]:
    """Its URL, with a password and without a database."""
    # Postgres refuses to run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="graphstep-postgres-") as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(programs() / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run(
            "initdb",
            "-Uowner",
            "--pwfile=password",
            "-Ascram-sha-256",
            "-EUTF8",
            "--no-locale",
            "-N",
        )
        run("pg_ctl", "start", "--wait", "--log=log", f"--options=-p {port} {_SETTINGS}")
        try:
            yield f"postgresql://owner:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def new_database(server: str) -> str:
    """The URL of an empty database."""
    name = f"db_{secrets.token_hex(4)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"
