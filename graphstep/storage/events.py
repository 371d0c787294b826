"""The journal's events, each defined once: its data, and the value that is stored beside it.

mypy holds writers and readers to these types (see `lint/mypy_events.py`), and a run file is
validated against them. To add a field, declare it here. To add a kind, also give it a line in
`Kind` and in `Kinds`. At run time the data are plain dicts, and a tuple comes back as a list.

A task or a graph invocation (a frame) goes by a `key`, which is the same whenever it recurs.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

from langchain_core.messages import BaseMessage
from langgraph.types import Interrupt
from pydantic import (
    ConfigDict,
    Field,
    FiniteFloat,
    GetPydanticSchema,
    InstanceOf,
    StrictInt,
    StrictStr,
    with_config,
)
from typing_extensions import TypedDict

from graphstep.common.layer_views import Action, Moment
from graphstep.views import Failure, Topology


def _checked_as(stricter: Any) -> GetPydanticSchema:
    """Have a dict validated as a stricter type, such as the dataclass that it was made of."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(stricter))


Count: TypeAlias = Annotated[int, Field(ge=0)]
Seconds: TypeAlias = Annotated[FiniteFloat, Field(ge=0, le=1e9)]
Tasks: TypeAlias = dict[str, Annotated[int, Field(ge=0, le=1_000_000)]]
"""How many tasks there are of each name."""
Edges: TypeAlias = list[tuple[str, str]]
Outcome: TypeAlias = Literal["done", "cached", "failed", "handled", "interrupted"]


def include(data: Any, part: Mapping[str, object]) -> None:
    """Add a part that has a type of its own, such as a `Caption`, which mypy's `update` refuses."""
    data.update(part)


def drop_empty(data: Any, kind: Any) -> None:
    """Remove the fields that have nothing to say, of those that this kind of data may lack."""
    for name in kind.__optional_keys__ & data.keys():
        if not data[name]:
            del data[name]


# The data of each kind


class Common(TypedDict, total=False):
    """These are looked for in every event, whatever its kind."""

    edges: Edges
    """The edges that were taken."""
    edits: list[str]
    """The state keys that the user set."""
    lost: bool
    """A value could not be stored whole."""


class Act(Common):
    """The user gave an input or an answer, or asked for another try."""


class Settings(Common, total=False):
    """A run begins with this, whose value is its config and context without secrets."""

    own_store: bool
    thread: str
    """The thread id that its nodes see, where that is not the run's id."""
    graph: str
    """The id under which the shape of a graph that no file names is kept."""


class StateKey(TypedDict):
    reducer: str
    delta: bool
    function: str | None


class Shape(Common):
    """A subgraph's topology and keys, with which it can be shown when it is not at hand."""

    id: str
    path: str
    topology: Annotated[dict[str, Any], _checked_as(Topology)]
    keys: Annotated[dict[str, Any], _checked_as(dict[str, StateKey])]
    one_value: bool
    shallow: NotRequired[bool]


class Nesting(TypedDict, total=False):
    """A subgraph's boundaries have all of these, and the root graph's have none."""

    path: str
    shape: str
    caller: str
    outer: str
    outer_checkpoint: str


class Invocation(TypedDict, total=False):
    """A graph's first boundary says what it was asked, and where in its caller that was."""

    graph: str
    asked: str
    at: Seconds
    within: int


class Boundary(Common, Nesting, Invocation):
    """A graph reached a checkpoint."""

    frame: str
    ns: str
    checkpoint: str
    superstep: int
    stop: int
    """The superstep at which its recursion limit is reached."""
    next: Tasks
    origin: NotRequired[int]
    """In a fork's copy of a boundary, the place of the original."""
    edited: NotRequired[list[str]]
    places: NotRequired[int]


class Caption(TypedDict, total=False):
    """These tell a task apart from others of its name, and say who called it, and when."""

    detail: str
    caller: str
    called_at: Seconds
    send: int
    """The index of the `Send` that started it."""


class Enter(Common, Caption):
    """A task called a subgraph or a `@task`, or can no longer be resumed."""

    key: str
    name: str
    direct: bool
    """Its node is the subgraph itself, and not code that calls one."""
    unresumable: NotRequired[str]
    frame: NotRequired[str]


class Stream(Common):
    """A node began to read a subgraph's stream, or got the chunks in the value."""

    frame: str


class Step(Common, Caption):
    """A task ended. As an `entry`, it is the one that writes a graph's input."""

    key: str
    name: str
    frame: str
    checkpoint: str
    task: str
    """LangGraph's id for it."""
    outcome: Outcome
    seconds: Seconds
    wrote: list[str]
    error: NotRequired[str]
    retries: NotRequired[list[str]]
    usage: NotRequired[dict[str, Count]]
    tools: NotRequired[list[str]]
    notes: NotRequired[list[str]]
    """The topics of the notes in its value."""
    asks: NotRequired[bool]
    """It called `interrupt` itself, and did not just pass a question on."""
    pushed: NotRequired[bool]
    by_hand: NotRequired[bool]
    """The user wrote its output."""
    unknown_keys: NotRequired[list[str]]
    """The first keys of its update that the state does not have."""


@with_config(ConfigDict(extra="forbid"))
class Tokens(TypedDict):
    input_tokens: Count
    output_tokens: Count


class Numbered(TypedDict):
    """Equal requests may get different replies, so each is numbered."""

    request: str
    """A digest of all that was asked."""
    occurrence: Count
    match: NotRequired[int]
    """Without this, the digest is that of format 1, which covers less of the request."""


class Placed(TypedDict, total=False):
    """These say where in its task a call was made."""

    frame: str
    at: Seconds
    within: int
    """The number of the tool call that made it."""


class Said(TypedDict, total=False):
    said: str
    """The first words of what a call returned."""
    cut: bool
    """The reply ended at the limit of tokens."""


class Call(Common, Numbered, Placed, Said):
    """A call ended. `key` and `name` are its task's."""

    key: str
    name: str
    seconds: Seconds
    error: NotRequired[str]


class Model(Call):
    model: str
    origin: Literal["model", "replayed", "typed"]
    tokens: Tokens
    token_parts: NotRequired[dict[str, Count]]
    """Those of the tokens that are `cached`, `cache_written` or `reasoning`."""


class Tool(Call):
    tool: str
    call: str
    """The id that the model gave the call, if a model asked for it."""
    number: Count
    """It was the nth tool call that its task began."""
    arguments: str
    """Their first line. The value has them whole."""
    origin: Literal["tool", "replayed", "typed"]
    code: str
    """A digest of the tool's code, with the project's code that it uses."""
    given: NotRequired[str]
    """A digest of the part of the state that it may read."""
    answers: NotRequired[str]
    """If it calls `interrupt`, a digest of the answers that its task had."""
    asks: NotRequired[bool]
    """It ended with a question."""
    subgraph: NotRequired[bool]
    """It ran a graph, as a sub-agent does."""


class Snapshot(Common):
    """This is a place to look at and to fork from."""

    frame: str
    next: Tasks
    store: Count
    """The number of the store's last write."""
    calls: NotRequired[dict[str, str]]
    """The caller of each `@task` that is new here."""


class Fork(TypedDict):
    """The run parted from its source here."""

    source: NotRequired[str]
    """The id of the snapshot."""
    through: NotRequired[str | None]
    """The run that it was made from, which may only share that snapshot."""
    replay: bool
    store: list[tuple[str, Count]]
    """Whose writes to the store it sees, and up to which."""
    frame: str
    edits: list[str]
    edges: Edges
    dropped: Edges
    tools: list[str]
    """Those that the source called after the snapshot."""
    run_tools: NotRequired[bool | list[str]]
    """Which tools are to run afresh. Without this, as in format 1, all of them are."""


KeptError = TypedDict("KeptError", {"class": str, "args": list[Any], "fields": dict[str, Any]})


class Inside(Common):
    """A fork replays a task up to a point among its layers, and may change something there."""

    key: str
    point: tuple[str, Moment, Count]
    failures: list[tuple[Count, KeptError]]
    action: NotRequired[Action]


class Prompt(Common):
    """From here on, a node's model calls are sent with the change to their prompt in the value."""

    name: str
    agent: str
    """It tells apart the sub-agents whose nodes have the same name."""


class Sample(Common):
    """The playground sent a variant of a request. The run itself did not get the reply."""

    request: str
    """The digest of the request that the run made."""
    variant: str
    """The digest of the one that was sent."""
    model: str
    origin: Literal["model"]
    seconds: Seconds
    tokens: Tokens
    token_parts: NotRequired[dict[str, Count]]
    error: NotRequired[str]


class Notice(Common):
    """There is something to tell the user."""

    text: str


class Asked(TypedDict):
    id: str
    key: str
    node: str


class End(Common):
    """The run came to rest."""

    status: Literal["finished", "failed", "interrupted", "stopped"]
    asked: NotRequired[list[Asked]]
    failure: NotRequired[Annotated[dict[str, Any], _checked_as(Failure)]]
    key: NotRequired[str]
    """The task that is to blame for the failure."""
    bad_answer: NotRequired[bool]


# The values that are stored beside them


class _Config(TypedDict, total=False):
    configurable: dict[Any, Any] | None


class SettingsValue(TypedDict):
    config: _Config
    context: Any


class _Printed(TypedDict):
    parts: list[tuple[str, str]]
    size: StrictInt


class _TraceEvent(TypedDict, total=False):
    name: StrictStr
    now: StrictStr
    error: StrictStr
    changes: list[tuple[StrictStr, StrictStr | None, StrictStr | None]]


class _Trace(TypedDict):
    layers: list[tuple[StrictStr, StrictInt]]
    node: StrictStr
    given: NotRequired[StrictStr]
    events: list[_TraceEvent]


@with_config(ConfigDict(extra="allow"))
class _Notes(TypedDict, total=False):
    layers: list[_Trace]
    output: list[_Printed]
    store: list[tuple[list[str], str]]


class StepValue(TypedDict, total=False):
    """A step or a boundary keeps here what LangGraph's checkpoints leave out."""

    writes: list[tuple[str, Any]]
    interrupts: list[InstanceOf[Interrupt]]
    error: KeptError
    notes: _Notes


class ModelValue(TypedDict):
    texts: Annotated[list[str], Field(min_length=1)]
    """The digests of the request's settings, and then of each of its messages."""
    replies: list[InstanceOf[BaseMessage] | dict[str, Any]]
    generation_info: NotRequired[list[dict[str, Any] | None]]
    pieces: NotRequired[list[str | dict[str, Any]]]


class ToolValue(TypedDict):
    arguments: Any
    result: NotRequired[Any]
    error: NotRequired[KeptError]
    raised: NotRequired[Any]
    """An error that holds more than `error` can, which lasts only as long as the process."""
    questions: NotRequired[list[InstanceOf[Interrupt]]]
    """What it has asked, in this and in earlier tries of its task."""
    reads: NotRequired[list[list[str]]]
    """The namespaces of the store in which it looked."""
    puts: NotRequired[list[tuple[list[str], str, dict[str, Any] | None, Any, float | None]]]
    """What it wrote to the store, each as the fields of a `PutOp`."""
    writes: NotRequired[list[tuple[str, Any]]]
    """What it wrote to the state by way of its config, and not in its result."""
    chunks: NotRequired[list[Any]]
    """What it wrote to a `custom` stream that was being read."""
    echoes: NotRequired[dict[str, tuple[str, Count]]]
    """By their ids, the key and the index of the state's messages that its result repeats."""


@with_config(ConfigDict(extra="forbid"))
class PromptValue(TypedDict):
    role: StrictStr
    old: StrictStr
    new: StrictStr


@with_config(ConfigDict(extra="forbid"))
class _RequestEdit(TypedDict):
    system_prompt: StrictStr | None
    messages: dict[StrictStr, StrictStr | None]
    added: list[tuple[StrictStr, StrictStr]]
    tools: dict[StrictStr, StrictStr | dict[str, Any] | None]
    settings: dict[StrictStr, Any]
    model_name: StrictStr


class SampleValue(TypedDict):
    edit: _RequestEdit
    changes: list[tuple[str, Literal["added", "removed", "changed"], str, str | None, str | None]]
    """How the variant differs from the run's request."""
    replies: list[InstanceOf[BaseMessage] | dict[str, Any]]


class InsideValue(TypedDict):
    value: Any


Answers: TypeAlias = dict[str, list[Any]]
"""All the answers that each task has been given."""

Kind: TypeAlias = Literal[
    "settings",
    "input",
    "answer",
    "retry",
    "fork",
    "inside",
    "prompt",
    "sample",
    "shape",
    "boundary",
    "enter",
    "entry",
    "step",
    "model",
    "tool",
    "stream",
    "snapshot",
    "notice",
    "end",
]


class Kinds(TypedDict):
    """For each kind of event, this gives the type of its data and that of its value."""

    settings: tuple[Settings, SettingsValue]
    input: tuple[Act, None]
    answer: tuple[Act, Answers | None]
    retry: tuple[Act, Answers | None]
    fork: tuple[Fork, None]
    inside: tuple[Inside, InsideValue | None]
    prompt: tuple[Prompt, PromptValue]
    sample: tuple[Sample, SampleValue]
    shape: tuple[Shape, None]
    boundary: tuple[Boundary, StepValue | None]
    enter: tuple[Enter, None]
    entry: tuple[Step, StepValue | None]
    step: tuple[Step, StepValue | None]
    model: tuple[Model, ModelValue]
    tool: tuple[Tool, ToolValue]
    stream: tuple[Stream, list[tuple[list[str], str, Any]] | None]
    snapshot: tuple[Snapshot, None]
    notice: tuple[Notice, None]
    end: tuple[End, list[tuple[Any, Any]] | None]
