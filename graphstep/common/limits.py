"""Reading JSON that a user wrote, within limits of size and nesting."""

from __future__ import annotations

import json
from pathlib import Path

from graphstep.errors import InputError
from graphstep.views import Json

MAX_BYTES = 20_000_000
MAX_DEPTH = 100


def read_json(file: Path) -> Json:
    """The value in a JSON file. Raises `InputError`, naming the file."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    return parse_json(data, str(file))


def parse_json(text: str | bytes, subject: str) -> Json:
    """The value that `text` spells. `subject` begins the message of an `InputError`."""
    if len(text) > MAX_BYTES:
        raise _too_large(subject)
    try:
        value = json.loads(text)
    except RecursionError:
        raise _too_deep(subject) from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise InputError(f"{subject} is empty, where JSON was expected.") from None
        raise InputError(
            f"{subject} is not valid JSON: {error.msg.removesuffix(' at')} at line {error.lineno},"
            f" column {error.colno}{_excerpt(error)}."
        ) from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{subject} is not UTF-8 text (see byte {error.start}). Save it as UTF-8."
        ) from None
    except ValueError as error:
        raise InputError(f"{subject} cannot be read as JSON: {error}") from None
    check_limits(value, subject)
    return value


def check_limits(value: Json, subject: str) -> None:
    """Raise `InputError` if a value is too large or too deeply nested."""
    size = 0
    level = [value]
    depth = 0
    while level:
        depth += 1
        inner: list[Json] = []
        for item in level:
            if isinstance(item, str):
                size += len(item) if item.isascii() else len(item.encode(errors="replace"))
            elif isinstance(item, dict):
                inner += item.keys()
                inner += item.values()
                size += 2 * len(item)
            elif isinstance(item, list | tuple):
                inner += item
                size += len(item)
            if size > MAX_BYTES:
                raise _too_large(subject)
            if depth > MAX_DEPTH and isinstance(item, dict | list | tuple):
                raise _too_deep(subject)
        level = inner


def _excerpt(error: json.JSONDecodeError) -> str:
    # One character only: the rest of the line may be a key.
    found = error.doc[error.pos : error.pos + 1]
    if not found:
        return " (the text ends there)"
    if found in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return " (JSON allows no comma after the last item)"
    return " (JSON allows no comments)" if found in "/#" else f" (found {found!r})"


def _too_large(subject: str) -> InputError:
    return InputError(f"{subject} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")


def _too_deep(subject: str) -> InputError:
    return InputError(f"{subject} is nested deeper than the limit of {MAX_DEPTH} levels.")
