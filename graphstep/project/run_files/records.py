"""The records of a run file. The app may import this.

After a line that names the format comes one Zstandard stream of records. Each is a length
in four bytes and a MessagePack list: a table's name, then a row of it.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import ormsgpack
import zstandard

from graphstep.errors import InputError
from graphstep.worker.travel.api import RUN_FILE_LIMIT

VERSION = 1
DAMAGED = "This run file is damaged or incomplete. Nothing was stored."
_HEADER = re.compile(rb"graphstep run file (\d{1,6})\n")
_RECORD_LIMIT = 500_000_000
_UNPACKED_LIMIT = 4_000_000_000
# Each checkpoint repeats the one before, so the window must reach back over a whole one.
_PACKING = zstandard.ZstdCompressionParameters.from_level(
    3, window_log=25, enable_ldm=True, write_checksum=True
)


def write_records(records: Iterable[list[Any]]) -> bytes:
    file = io.BytesIO()
    file.write(b"graphstep run file %d\n" % VERSION)
    packer = zstandard.ZstdCompressor(compression_params=_PACKING)
    with packer.stream_writer(file, closefd=False) as stream:
        for record in records:
            data = ormsgpack.packb(record)
            stream.write(len(data).to_bytes(4) + data)
    if file.tell() > RUN_FILE_LIMIT:
        raise _too_large()
    return file.getvalue()


def read_records(content: bytes) -> Iterator[list[Any]]:
    """Raises `InputError` for what is no run file, and `ValueError` for a damaged one."""
    stream = _unpacked(content)
    total = 0
    try:
        while size := int.from_bytes(stream.read(4)):
            total += size
            if size > _RECORD_LIMIT or total > _UNPACKED_LIMIT:
                raise InputError(f"This run file unpacks to over {_UNPACKED_LIMIT // 10**9} GB.")
            yield ormsgpack.unpackb(stream.read(size))
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None


def check_unpacked(content: bytes, limit: int) -> None:
    """Raises `InputError` if a run file unpacks to more bytes than that."""
    try:
        size = len(_unpacked(content).read(limit + 1))
    except zstandard.ZstdError:
        raise InputError(DAMAGED) from None
    if size > limit:
        raise InputError(f"This run file unpacks to over the limit of {limit // 10**6} MB.")


def graph_in(content: bytes) -> str:
    """The id of the graph whose runs a file holds."""
    try:
        return str(json.loads(next(read_records(content))[1])["graph"])
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, StopIteration, RecursionError):
        raise InputError(DAMAGED) from None


def _unpacked(content: bytes) -> io.BufferedReader[Any]:
    if len(content) > RUN_FILE_LIMIT:
        raise _too_large()
    if not (header := _HEADER.match(content)):
        raise InputError("This is not a graphstep run file.")
    if int(header[1]) > VERSION:
        raise InputError("This run file is from a newer graphstep. Upgrade to open it.")
    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(content[header.end() :]))


def _too_large() -> InputError:
    return InputError(f"A run file may be at most {RUN_FILE_LIMIT // 10**6} MB.")
