"""Numbers as people type them, with either decimal mark and any grouping."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

MARKS = {".": "point", ",": "comma"}
_LONGEST = 100


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    # India groups by twos above the thousands.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}"
    fraction = rf"\{mark}\d*"
    return re.compile(
        rf"[+-]?(?:(?:{grouped}|\d+)(?:{fraction})?|{fraction}\d)(?:[eE][+-]?\d{{1,3}})?"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def values_by_mark(text: str) -> dict[str, int | float]:
    """The number that a text means under each decimal mark that it can be read with."""
    if len(text) > _LONGEST:
        return {}
    text = _bare(text)
    found: dict[str, int | float] = {}
    for mark, pattern in _PATTERNS.items():
        if pattern.fullmatch(text):
            digits = re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", ".")
            exact = Decimal(digits)
            if math.isfinite(exact):
                found[mark] = int(exact) if exact == int(exact) else float(exact)
    return found


def _bare(text: str) -> str:
    if not text.isascii():
        # Superscripts and fractions would turn into plain digits too.
        if any(unicodedata.category(character) == "No" for character in text):
            return ""
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"^([+-]?)[$€£¥] ?| ?[$€£¥]$", r"\1", text.strip())
    # Accountants write (5) or 5- for -5.
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text)


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark that some of these numbers prove and none contradicts, if there is one."""
    proven = {mark for text in texts if len(found := values_by_mark(text)) == 1 for mark in found}
    return proven.pop() if len(proven) == 1 else ""
