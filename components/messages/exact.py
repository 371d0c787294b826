"""Text that stays text."""

from __future__ import annotations

from markupsafe import Markup, escape

from graphstep.common.base64_runs import split_at_base64


def exact(text: str) -> Markup:
    """The escaped text, with a tag in place of each long run of base64."""
    return Markup().join(
        Markup('{}… <span class="gs-tag">{}</span>').format(kept, note) if note else kept
        for kept, note in split_at_base64(text)
    )


def attribute(text: str) -> Markup:
    """The text for an attribute that gives it back. HTML turns a bare return into a newline."""
    return escape(text).replace("\r", Markup("&#13;"))


def is_long(text: str, lines: int) -> bool:
    """Whether the text fills more lines than that, in a panel of the usual width."""
    return len(text) > 90 * lines or text.count("\n") >= lines
