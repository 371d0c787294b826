"""All that a database or a run file holds, unpacked, to search for what must not be there."""

import sqlite3
from contextlib import closing

import zstandard

from graphstep.project.run_files.records import read_records


def in_database(db):
    """Its files as they are, the log among them, and then each part that is compressed."""
    files = [file.read_bytes() for file in db.parent.glob(f"{db.name}*") if file.is_file()]
    with closing(sqlite3.connect(db)) as connection:
        parts = [data for (data,) in connection.execute("SELECT data FROM graphstep_parts")]
    return b"".join(files + [zstandard.decompress(data[1:]) for data in parts if data[0]])


def in_run_file(content):
    return repr(list(read_records(content))).encode()
