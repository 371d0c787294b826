"""A search box over a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

T = TypeVar("T")


def search(label: str, items: Sequence[T], texts: Callable[[T], Sequence[str]]) -> list[T]:
    """The items whose texts hold every word that is typed."""
    query = st.text_input(
        label, placeholder=label, type="search", live=True, label_visibility="collapsed", width=340
    )
    words = query.casefold().split()
    return [
        item for item in items if all(word in " ".join(texts(item)).casefold() for word in words)
    ]
