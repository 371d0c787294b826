"""Plain, frozen data: all that a screen ever sees.

Nothing here imports LangGraph, LangChain or pydantic, so these cross from the worker to
the app. A node is always named in full, as `outer/inner`. Every string may hold a user's
or a model's text, and must be shown as text.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Json: TypeAlias = Any
"""A value that `json.dumps` accepts."""

Status: TypeAlias = Literal["running", "paused", "interrupted", "finished", "failed", "stopped"]

START = "__start__"
END = "__end__"

ON_OUR_LIBRARIES = "This run is on graphstep's libraries"
"""How the notice begins that marks a run made without the project's own LangGraph."""


# Projects and graphs


@dataclass(frozen=True)
class Example:
    """A ready input for a graph."""

    title: str
    input: Json
    context: Json = None
    config: Json = None


@dataclass(frozen=True)
class GraphCard:
    """What is known of a graph without importing it."""

    id: str
    title: str
    summary: str = ""
    group: str = ""
    examples: tuple[Example, ...] = ()
    keywords: tuple[str, ...] = ()
    """Further words that a search finds it by."""


@dataclass(frozen=True)
class Node:
    """A box of the diagram. A subgraph has its own `outer/__start__` and `outer/__end__`."""

    name: str
    label: str
    """The last part of `name`; a label may itself hold a slash."""
    parent: str | None = None
    kind: Literal["start", "end", "node", "subgraph", "task", "handler"] = "node"
    deferred: bool = False
    unknown_route: bool = False
    """Where it leads cannot be known before it runs."""


@dataclass(frozen=True)
class Edge:
    """An arrow of the diagram. There is at most one from a source to a target."""

    source: str
    target: str
    conditional: bool = False
    label: str = ""
    kind: Literal["edge", "join", "error", "seen"] = "edge"
    """`seen` is a route that only a run has shown."""


@dataclass(frozen=True)
class Topology:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Field:
    """One entry of a form."""

    name: str
    kind: Literal["text", "integer", "number", "boolean", "choice", "messages", "json"]
    type_name: str = ""
    required: bool = False
    default: Json = None
    choices: tuple[Json, ...] = ()
    description: str = ""
    secret: bool = False


@dataclass(frozen=True)
class GraphView:
    """A graph that has been loaded."""

    card: GraphCard
    topology: Topology
    input_fields: tuple[Field, ...] | None
    """None when the input is one value and not an object with keys."""
    context_fields: tuple[Field, ...] = ()
    tools: tuple[str, ...] = ()
    state_keys: tuple[str, ...] = ()
    config_fields: tuple[Field, ...] = ()
    notice: str = ""
    """Which settings of its project have no effect here."""
    layers: tuple[str, ...] = ()
    """The names of the middleware of all its agents."""
    can_run: bool = True
    """False if only its shape is known, so that its runs show but cannot go on."""


@dataclass(frozen=True)
class Source:
    """The code of a node."""

    file: str
    first_line: int
    text: str


# Driving a run


@dataclass(frozen=True)
class Breakpoint:
    """Where Continue pauses.

    `node` pauses before that node, and with `when` only if that holds there. `when` alone
    pauses as the expression becomes true. `change` pauses after that key changes, and
    `tool` just before that tool runs. `layer` pauses as that middleware is entered, and `on`
    once it, or any layer, has done one of `LAYER_DEEDS`; both take a `when`. `line`, such as
    `path/agent.py:42`, pauses before that statement, and its `when` reads the function's variables.
    A name that the graph's code does not show is refused, unless the breakpoint is `pending`: it
    then waits for a run to make that name.
    """

    node: str | None = None
    when: str | None = None
    change: str | None = None
    tool: str | None = None
    pending: bool = False
    layer: str | None = None
    on: str | None = None
    line: str | None = None
    anchor: str = field(default="", compare=False)
    """A digest of that line's text, by which the breakpoint follows it when the file is edited."""

    @property
    def is_inside_a_task(self) -> bool:
        return bool(self.tool or self.layer or self.on or self.line)


LAYER_DEEDS = {
    "prompt": ("changes the prompt", "changed the prompt"),
    "tools": ("changes the tools", "changed the tools"),
    "messages": ("changes the messages", "changed the messages"),
    "swallow": ("swallows an error", "swallowed an error"),
    "return": ("returns", "has returned"),
}
"""The values of `Breakpoint.on`, each in words: as what to wait for, and as what happened."""

Way: TypeAlias = Literal["", "in", "again", "out"]


@dataclass(frozen=True)
class Where:
    """The place at which a run is paused: before a task, or at a stop inside one."""

    kind: Literal["task", "layer", "model", "tool", "line"]
    name: str
    """Of the task, the layer, the model, the tool or the function."""
    task: str
    """The full name of the task that it is in, or before."""
    detail: str = ""
    way: Way = ""
    """At a layer: the request is on its way `in` or is tried `again`, or the result goes `out`."""
    hook: str = ""
    """The middleware hook that is running, such as `wrap_tool_call`. Empty outside layers."""
    file: str = ""
    line: int = 0
    """At a line: the file, and the first line of the statement that is about to run."""


@dataclass(frozen=True)
class Budget:
    """How much one Continue may spend before it pauses by itself."""

    nodes: int | None = None
    model_calls: int | None = None


@dataclass(frozen=True)
class Waiting:
    """A task that has not been let through yet."""

    id: str
    name: str
    detail: str = ""
    """What tells it from others of its name: a `Send`'s argument, or the tool about to run."""


@dataclass(frozen=True)
class Approval:
    """A tool call that waits for a person's decision."""

    tool: str
    args: Json
    description: str
    decisions: tuple[str, ...]
    """Those allowed, of `approve`, `edit`, `reject` and `respond`."""


@dataclass(frozen=True)
class Question:
    """An interrupt that waits for its answer."""

    id: str
    node: str
    value: Json
    schema: Json = None
    approvals: tuple[Approval, ...] = ()
    batched: bool = True
    """Approvals are answered as `{"decisions": [...]}` if so, else by the one decision."""


@dataclass(frozen=True)
class CodeFrame:
    file: str
    line: int
    function: str
    code: str


@dataclass(frozen=True)
class Failure:
    """The post-mortem of a failed run."""

    type: str
    message: str
    node: str | None
    hint: str = ""
    """The likely cause and what to try, where we can tell."""
    input: str = ""
    """What the node was given, as indented JSON; a cut is marked."""
    frames: tuple[CodeFrame, ...] = ()
    """The user's own frames, innermost last."""
    traceback: str = ""
    answered: bool = False
    """The node had been given an answer, so a retry can ask again."""


@dataclass(frozen=True)
class RunCard:
    """A stored run, as a list shows it."""

    id: str
    project: str
    graph: str
    title: str
    status: Status
    steps: int
    created: float
    updated: float
    size: int = 0
    """Bytes stored for it. Only lists of runs fill this in."""
    parent: str | None = None
    """The run that it was forked from."""
    on_our_libraries: bool = False
    """Whether any of it ran on graphstep's LangGraph. Only lists of runs fill this in."""
    origin: str = ""
    """The program that made it, such as `python app.py`. Blank for graphstep's own."""


@dataclass(frozen=True)
class RunView:
    """A run as it is now. Its size does not grow with the number of steps."""

    card: RunCard
    version: int
    """Rises whenever anything here changes."""
    snapshots: int
    """How many snapshots it has. The last one is the present."""
    reason: str = ""
    """Why it paused, when that was a breakpoint or a budget."""
    waiting: tuple[Waiting, ...] = ()
    running: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    failure: Failure | None = None
    breakpoints: tuple[Breakpoint, ...] = ()
    notices: tuple[str, ...] = ()
    secrets_needed: tuple[str, ...] = ()
    """Names such as `context.api_key`, to be supplied before it can go on."""
    shape: int = 0
    """Rises whenever the run shows a route or a subgraph that its topology lacked."""
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    """Time spent in nodes, without pauses."""
    at_model: bool = False
    """It is paused at a model call, for which the user may type the reply."""
    where: Where | None = None
    """Set while it is paused."""
    queued: int = 0
    """Commands accepted and not yet finished."""
    playing: bool = False

    @property
    def on_our_libraries(self) -> bool:
        return any(notice.startswith(ON_OUR_LIBRARIES) for notice in self.notices)


# Looking into a run


@dataclass(frozen=True)
class Step:
    """One task that ran."""

    id: int
    name: str
    outcome: Literal["done", "cached", "failed", "handled", "interrupted"]
    """`handled` is a failure that an error handler, or the task's caller, took over."""
    seconds: float = 0.0
    retries: tuple[str, ...] = ()
    """The error of each try that was followed by another."""
    error: str = ""
    wrote: tuple[str, ...] = ()
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    replayed: int = 0
    typed: int = 0
    """Of its model calls, those answered from the record, and by the user."""
    notes: tuple[str, ...] = ()
    """The topics of the notes that were kept with it."""
    by_hand: bool = False
    """The user gave its output, and the node did not run."""
    unknown_keys: tuple[str, ...] = ()
    """Keys that it returned, and that LangGraph dropped because the state has no such key."""


@dataclass(frozen=True)
class Moment:
    """A snapshot on the timeline, with what happened since the one before it."""

    index: int
    id: str
    next: Mapping[str, int]
    """How many tasks of each name were still to run."""
    steps: tuple[Step, ...] = ()
    edges: tuple[tuple[str, str], ...] = ()
    """The edges taken on the way here."""
    dropped: tuple[tuple[str, str], ...] = ()
    """Edges that an earlier moment counted, and a fork has turned away from."""
    depth: int = 0
    note: str = ""
    """Set where the user acted: a new input, an answer, a retry, a fork."""


@dataclass(frozen=True)
class Timeline:
    moments: tuple[Moment, ...]
    """From the index that was asked for."""
    tail: tuple[Step, ...] = ()
    """Steps after the last snapshot: one that failed or was interrupted."""


@dataclass(frozen=True)
class Level:
    """One graph in the stack of subgraphs. The root graph comes first, with no name."""

    name: str
    superstep: int
    next: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Some rows of a DataFrame, a Series or an array."""

    title: str
    """Its type and size."""
    columns: tuple[str, ...]
    types: tuple[str, ...]
    """Of each column, where they can differ."""
    rows: tuple[tuple[str, ...], ...]
    """Each begins with its index."""
    rest: str = ""
    """What is left out, in words."""


@dataclass(frozen=True)
class Key:
    """One key of the state."""

    name: str
    reducer: str
    """Such as `replace`, `add`, `add_messages` or `untracked`."""
    is_set: bool
    preview: str = ""
    """One line; messages are summed up in words."""
    complete: bool = True
    """False if `preview` leaves something out."""
    is_messages: bool = False
    changed: bool = False
    writer: str = ""
    """The node that last wrote it, or `input`."""
    table: Table | None = None
    """Its first rows, to show in place of `preview`."""


@dataclass(frozen=True)
class State:
    stack: tuple[Level, ...]
    level: int
    """Which graph of `stack` the keys belong to."""
    keys: tuple[Key, ...]


@dataclass(frozen=True)
class Page:
    """A part of a long text, or of a table."""

    text: str
    page: int
    pages: int
    table: Table | None = None


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    args: Json
    error: str = ""
    """Set if the call could not be parsed, and so is not run. `args` is then the model's text."""


@dataclass(frozen=True)
class Attachment:
    """An image, a sound, a video or a file in a message."""

    kind: str
    name: str = ""
    media_type: str = ""
    base64: str = ""
    """Its content, if the message holds that."""
    url: str = ""
    """Where it is, if the message only points to it."""

    @property
    def size(self) -> int:
        return len(self.base64) * 3 // 4 - self.base64[-2:].count("=")


@dataclass(frozen=True)
class Message:
    type: str
    """`human`, `ai`, `tool`, `system` or `remove`."""
    text: str
    id: str = ""
    name: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    is_error: bool = False
    omitted: int = 0
    """Characters left off the end of `text`."""
    reasoning: str = ""
    """What a thinking model wrote before its reply."""
    is_cut: bool = False
    """Whether the reply ended at the model's token limit."""
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Conversation:
    """A page of a list of messages. Page 0 has the newest, oldest first."""

    key: str
    keys: tuple[str, ...]
    """Every key of the state that holds messages."""
    messages: tuple[Message, ...]
    total: int
    page: int
    pages: int
    first: int = 0
    """The index of the page's first message in the whole list."""


@dataclass(frozen=True)
class Change:
    """One difference between two states."""

    key: str
    kind: Literal["added", "removed", "changed"]
    place: str = ""
    """Where inside the key's value, such as `[2].city`; empty for all of it."""
    before: str | Message | Table | None = None
    after: str | Message | Table | None = None


@dataclass(frozen=True)
class Write:
    """A value that a node returned for a key, before the reducer."""

    key: str
    reducer: str
    preview: str
    messages: tuple[Message, ...] = ()
    table: Table | None = None


@dataclass(frozen=True)
class StepEffect:
    """What a step wrote, and what that changed in its graph's state."""

    step: Step
    writes: tuple[Write, ...]
    changes: tuple[Change, ...]
    omitted: int = 0
    """Changes left out of a very long list."""
    leads_to: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelCall:
    """A request to a chat model exactly as it was sent, and its reply."""

    number: int
    """Its place among the run's model calls, from 1."""
    total: int
    node: str
    model: str
    request: tuple[Message, ...]
    tools: tuple[Json, ...] = ()
    settings: Mapping[str, Json] = field(default_factory=dict)
    reply: Message | None = None
    error: str = ""
    seconds: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    origin: Literal["model", "replayed", "typed"] = "model"
    asked_for_tool: str = ""
    """The sentence that was sent in place of a forced `tool_choice`, which the model refuses."""
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    """These two are parts of `input_tokens` and of `output_tokens`."""
    previous: int = 0
    """The number of the same agent's last call before this one, or 0."""
    repeated: tuple[int, ...] = ()
    """The indexes of the messages of `request` that the previous call was sent too."""
