"""A change to a prompt, which can be made again in a prompt that has since moved on."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, SystemMessage

from graphstep.engine.history import History

_SENTENCES = re.compile(r"[^.!?。\n]+[.!?。]*|[.!?。\n]")


def is_system(message: BaseMessage) -> bool:
    return getattr(message, "role", message.type) in ("system", "developer")


def words_of(message: BaseMessage) -> str:
    """The text of a message, with a line break between its blocks."""
    if isinstance(message.content, str):
        return message.content
    blocks = filter(_is_text, message.content)
    return "\n".join(block if isinstance(block, str) else block["text"] for block in blocks)


def with_words(message: BaseMessage, text: str) -> BaseMessage:
    """A copy with another text. It keeps its images and the like, and any mark for a cache."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    blocks = list(message.content)
    places = [place for place, block in enumerate(blocks) if _is_text(block)]
    last = blocks[places[-1]] if places else ""
    new = {**(last if isinstance(last, dict) else {"type": "text"}), "text": text}
    others = [block for block in blocks if not _is_text(block)]
    others[(at := places[0] if places else 0) : at] = [new] if text else []
    return message.model_copy(update={"content": others})


def _is_text(block: object) -> bool:
    return isinstance(block, str) or (isinstance(block, dict) and block.get("type") == "text")


def changed_lines(old: str, new: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each stretch of lines that differs: what it was, and what it is.

    Lines that are only added come with a neighbour, by which their place can be found again.
    """
    before, after = old.split("\n"), new.split("\n")
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        added = after[new_start:new_end]
        if kind == "insert" and start:
            yield [before[start - 1]], [before[start - 1], *added]
        elif kind == "insert":
            yield before[:1], [*added, *before[:1]]
        elif kind != "equal":
            yield before[start:end], added


def patched(text: str, old: str, new: str) -> str | None:
    """Make in `text` the change that turned `old` into `new`. None if it does not fit there.

    It fits if its lines are there, or else its sentences, as in a prompt of one paragraph.
    """
    if text == old:
        return new
    for joint, split in (("\n", re.compile("\n").split), ("", _SENTENCES.findall)):
        if (parts := _patched(split(text), split(old), split(new))) is not None:
            return joint.join(parts)
    return None


def _patched(lines: list[str], before: list[str], after: list[str]) -> list[str] | None:
    blocks = difflib.SequenceMatcher(None, before, lines, autojunk=False).get_matching_blocks()
    now_at = {a + n: b + n for a, b, size in blocks for n in range(size) if before[a + n].strip()}
    edits = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for kind, start, end, new_start, new_end in reversed(edits.get_opcodes()):
        if kind == "equal":
            continue
        # The lines are found by the nearest that says something: one of them, or a neighbour.
        near = [*range(start, end), *range(start - 1, -1, -1), *range(end, len(before))]
        if (anchor := next((line for line in near if line in now_at), None)) is None:
            return None
        at = now_at[anchor] + start - anchor
        if at < 0 or lines[at : at + end - start] != before[start:end]:
            return None
        lines[at : at + end - start] = after[new_start:new_end]
    return lines


def agent_of(history: History, frame: str) -> str:
    """The name of an invoked graph, or if it has none, that of the tool which invoked it."""
    for first in history.boundaries.get(frame, ())[:1]:
        caller = history.entered.get(first.get("caller", "")) if first.get("within") else None
        return first.get("graph") or (caller.get("detail", "") if caller else "")
    return ""


@dataclass(frozen=True)
class PromptChange:
    """A change to the first message of a node's requests."""

    role: str
    """`system`, or for a request that has no system prompt, the type of its first message."""
    old: str
    """Blank if a system prompt is added."""
    new: str

    def apply(self, messages: Sequence[BaseMessage]) -> list[BaseMessage] | None:
        """None if this request has another prompt."""
        first, *rest = messages or [SystemMessage("")]
        role = "system" if is_system(first) else first.type
        if role != self.role:
            is_added = self.role == "system" and not self.old
            return [SystemMessage(self.new), *messages] if is_added else None
        if (text := patched(words_of(first), self.old, self.new)) is None:
            return None
        return [with_words(first, text), *rest] if text else rest
