"""Long lists and texts, a page at a time."""

from __future__ import annotations


def paged(total: int, size: int, page: int) -> tuple[int, int]:
    """The page, brought into range, and how many there are."""
    pages = max(1, -(-total // size))
    return min(max(page, 0), pages - 1), pages
