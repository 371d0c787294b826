"""A span is one thing that happened in a run, with all that happened inside it."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from graphstep.analysis.trace.views import Kind

_ORDER = attrgetter("order")


@dataclass(eq=False, slots=True)
class Span:
    id: str
    """It stays the same as the run goes on, and in forks."""
    kind: Kind
    name: str
    """A node's full name, a sub-agent's own, a model's or a tool's."""
    order: tuple[int, int, str] = (0, 0, "")
    """Where it stands among its siblings."""
    detail: str = ""
    """What it was given: an input, a task or arguments."""
    said: str = ""
    """The first words of a reply or a result."""
    error: str = ""
    outcome: str = ""
    """A step's outcome. It is empty for what has not ended."""
    tags: tuple[str, ...] = ()
    retries: tuple[str, ...] = ()
    at: float = 0.0
    """The seconds from its parent's start to its own, had nobody paused the run."""
    seconds: float = 0.0
    seq: int = 0
    """The journal position of the last event that told of it."""
    number: int = 0
    """A task's step number, or a model call's among the run's, from 1."""
    call_id: str = ""
    """The id that the model gave to a tool call."""
    request: str = ""
    """A digest that is equal for calls of one tool with equal arguments."""
    parent: Span | None = None
    children: list[Span] = field(default_factory=list)

    # These count it and all that is inside it.
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0
    """How many model calls `cost` leaves out."""
    errors: int = 0
    """An error counts where it arose, and not again in each task that it went through."""
    loop: tuple[int, str] = (0, "")
    """The most times that one agent made the same tool call, and that tool."""

    def chain(self) -> Iterator[Span]:
        """Itself, then each span around it."""
        span: Span | None = self
        while span:
            yield span
            span = span.parent

    def walk(self) -> Iterator[Span]:
        """Itself and all that is inside it, each before its children."""
        pending = [self]
        while pending:
            yield (span := pending.pop())
            pending += reversed(span.children)

    @property
    def owner(self) -> Span:
        """The sub-agent that it is or belongs to, or else its turn."""
        span = self
        while span.parent and span.kind not in ("agent", "turn"):
            span = span.parent
        return span

    @property
    def start(self) -> float:
        """The seconds from the start of its turn."""
        return sum(span.at for span in self.chain())

    def put_in(self, parent: Span) -> None:
        """Make it a child of `parent`, taking it and its totals from any that it had before."""
        if self.parent:
            if self in parent.chain():  # Only a damaged journal puts a thing inside itself.
                return
            self.parent.children.remove(self)
            self._count_around(-1)
        self.parent = parent
        if parent.children and self.order < parent.children[-1].order:
            insort(parent.children, self, key=_ORDER)
        else:
            parent.children.append(self)
        if self.model_calls or self.tool_calls or self.errors:
            self._count_around(1)

    def fail(self, error: str) -> None:
        """Note its error, which is news unless something inside it has one."""
        self.error = error
        if error and not self.errors:
            for span in self.chain():
                span.errors += 1

    def _count_around(self, sign: int) -> None:
        span = self.parent
        while span:
            span.model_calls += sign * self.model_calls
            span.tool_calls += sign * self.tool_calls
            span.input_tokens += sign * self.input_tokens
            span.output_tokens += sign * self.output_tokens
            span.cost += sign * self.cost
            span.unpriced += sign * self.unpriced
            span.errors += sign * self.errors
            span = span.parent


def head_of(span: Span) -> Span:
    """What a span's line tells of: a task that only made one call is shown as that call."""
    while len(span.children) == 1 and span.kind in ("task", "tool"):
        inner = span.children[0]
        if inner.kind == "task" or (span.kind == "tool" and inner.kind != "agent"):
            break
        span = inner
    return span


def line_of(span: Span) -> Span:
    """The outermost span on the line that shows this one."""
    head = head_of(span)
    while span.parent and head_of(span.parent) is head:
        span = span.parent
    return span
