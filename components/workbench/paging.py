"""Pages of a list of steps."""

from __future__ import annotations

import math

_STEPS_A_PAGE = 40


def newest_first(length: int, page: int) -> tuple[slice, dict[str, int]]:
    """The part to show, where page 0 has the newest, and the values for the `pager` macro."""
    pages = max(math.ceil(length / _STEPS_A_PAGE), 1)
    page = min(page, pages - 1)
    end = length - page * _STEPS_A_PAGE
    return slice(max(end - _STEPS_A_PAGE, 0), end), {"page": page, "pages": pages}
