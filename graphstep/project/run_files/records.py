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

RUN_FILE_SUFFIX = ".graphstep"
RUN_FILE_LIMIT = 200_000_000

VERSION = 2
DAMAGED = "This run file is damaged or incomplete. Nothing was stored."
_HEADER = re.compile(rb"graphstep run file (\d{1,6})\n")
_RECORD_LIMIT = 1_000_000_000
_UNPACKED_LIMIT = 4_000_000_000
# Format 1 repeats the whole state in each checkpoint. What is stored of those is far less.
_REPEATED_LIMIT = 200_000_000_000
# A model's request repeats the texts of the state, so the window must reach far back.
_PACKING = zstandard.ZstdCompressionParameters.from_level(
    3, window_log=25, enable_ldm=True, write_checksum=True
)


def write_records(records: Iterable[list[Any]]) -> bytes:
    """Raises `InputError` for a file that `read_records` would refuse."""
    file, limits = io.BytesIO(), _Limits()
    file.write(b"graphstep run file %d\n" % VERSION)
    packer = zstandard.ZstdCompressor(compression_params=_PACKING)
    with packer.stream_writer(file, closefd=False) as stream:
        for record in records:
            data = ormsgpack.packb(record)
            limits.check(len(data))
            limits.count(record, len(data))
            stream.write(len(data).to_bytes(4) + data)
            if file.tell() > RUN_FILE_LIMIT:
                break
    if file.tell() > RUN_FILE_LIMIT:
        raise _too_large()
    return file.getvalue()


def read_records(content: bytes) -> Iterator[list[Any]]:
    """Raises `InputError` for what is no run file, and `ValueError` for a damaged one."""
    stream, limits = _unpacked(content), _Limits()
    try:
        while size := int.from_bytes(stream.read(4)):
            limits.check(size)
            record = ormsgpack.unpackb(stream.read(size))
            limits.count(record, size)
            yield record
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None


def inexact_in(content: bytes) -> list[tuple[str, str]]:
    """The key and the class of each value that a file does not carry exactly."""
    listed = (record[2] for record in read_records(content) if record[0] == "inexact")
    return list(dict.fromkeys((key, kind) for values in listed for key, kind, _ in values))


class _Limits:
    def __init__(self) -> None:
        self._total = self._repeated = 0

    def check(self, size: int) -> None:
        if size > _RECORD_LIMIT:
            raise InputError(f"A run file may hold no value of over {_RECORD_LIMIT // 10**6:,} MB.")

    def count(self, record: list[Any], size: int) -> None:
        if record[0] == "checkpoint":
            self._repeated += size
        else:
            self._total += size
        if self._total > _UNPACKED_LIMIT or self._repeated > _REPEATED_LIMIT:
            raise InputError(f"A run file may unpack to at most {_UNPACKED_LIMIT // 10**6:,} MB.")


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
