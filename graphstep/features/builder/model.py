"""A draft, as a `*.graph.json` file holds it. Being well-formed is enough to be saved and drawn."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    model_validator,
)

from graphstep import views
from graphstep.errors import InputError
from graphstep.features.builder.files import DRAFT, MOST_NODES
from graphstep.features.builder.inference import empty_value
from graphstep.features.codegen.forms import (
    Line,
    Part,
    Prose,
    ToolNames,
    cannot_be_used,
    problem,
    refusal,
)
from graphstep.features.codegen.stack import Stack, read_stack
from graphstep.views import END, START

DEEPEST = 5
MOST_CODE = 100_000
"""Characters in all expressions together, each of which costs time to check and to write."""
FieldType = Literal["text", "integer", "number", "boolean", "texts", "list", "object", "messages"]

_RESERVED = {"checkpoint_id", "checkpoint_map", "checkpoint_ns", "configurable"}


def _usable(name: str) -> str:
    if name.startswith("__") or name in _RESERVED:
        raise ValueError(f"LangGraph keeps the name `{name}` for itself.")
    if ":" in name or "|" in name or not name.isprintable():
        raise ValueError("A name is one line, without `:` or `|`, which LangGraph uses.")
    return name


Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Name = Annotated[Short, StringConstraints(min_length=1), AfterValidator(_usable)]
Choices = Annotated[list[Line], Field(max_length=50)]


class StateField(Part):
    name: Name
    type: FieldType = "text"
    default: JsonValue = None
    reducer: Literal["replace", "add", "messages"] = "replace"
    input: bool = False


class Retry(Part):
    attempts: int = Field(3, ge=1, le=10)
    wait: float = Field(0, ge=0, le=60)


class Cache(Part):
    seconds: int | None = Field(None, ge=1, le=1_000_000_000)


class NodeBase(Part):
    """A subclass's docstring says what it does, on the page."""

    caption: ClassVar[str] = ""
    can_command: ClassVar[bool] = True

    name: Name
    command: bool = False
    join: bool = False
    retry: Retry | None = None
    cache: Cache | None = None


class Assignment(Part):
    field: Short = ""
    value: Prose = ""


class SetNode(NodeBase):
    """Give fields new values, worked out from the state."""

    kind: Literal["set"]
    sets: list[Assignment] = Field([], max_length=50)


class Output(Part):
    field: Short = ""
    choices: Choices = Field([])
    description: Prose = ""


class Talking(NodeBase):
    history: Short = ""
    prompt: Prose = ""
    into: Short = ""


class ModelNode(Talking):
    """Send a prompt to the model, and keep its reply or have it fill in fields."""

    caption = "model"

    kind: Literal["model"]
    system: Prose = ""
    tools: ToolNames = Field([])
    outputs: list[Output] = Field([], max_length=50)


class ToolsNode(NodeBase):
    """Run the tool calls in the model's last message."""

    caption = "tools"
    can_command = False

    kind: Literal["tools"]
    history: Short = ""
    tools: ToolNames = Field([])


class AgentNode(Talking):
    """A whole agent, with a stack from the Middleware page."""

    caption = "agent"

    kind: Literal["agent"]
    stack: dict[str, JsonValue] | None = None

    @property
    def agent(self) -> Stack | None:
        return None if self.stack is None else _stack(json.dumps(self.stack))

    @model_validator(mode="after")
    def _has_a_valid_stack(self) -> Self:
        try:
            _ = self.agent
        except InputError as error:
            raise refusal("stack", str(error)) from None
        return self


class AskNode(NodeBase):
    """Pause until a person answers a question."""

    caption = "asks a person"

    kind: Literal["ask"]
    question: Prose = ""
    choices: Choices = Field([])
    into: Short = ""


class SubgraphNode(NodeBase):
    """Run another draft. Fields of the same name go in and come back."""

    caption = "subgraph"
    can_command = False

    kind: Literal["subgraph"]
    draft: Draft | None = None


class PythonNode(NodeBase):
    """Your own function of the state."""

    caption = "Python"
    can_command = False

    kind: Literal["python"]
    code: Prose = ""


Node = SetNode | ModelNode | AskNode | ToolsNode | AgentNode | SubgraphNode | PythonNode
KINDS: dict[str, type[NodeBase]] = {
    get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in get_args(Node)
}


class Edge(Part):
    source: Short
    target: Short
    when: Prose = ""
    label: Short = ""
    each: Prose = ""
    """With an expression here, the target is sent one task for each `item` of its value."""
    item: Short = "item"


class Example(Part):
    title: Line
    input: dict[str, JsonValue] = Field({})


class Draft(Part):
    version: Literal[1]
    title: Line = "My graph"
    summary: Prose = ""
    state: Literal["typeddict", "dataclass", "pydantic"] = "typeddict"
    fields: list[StateField] = Field([], max_length=1000)
    nodes: list[Annotated[Node, Field(discriminator="kind")]] = Field([], max_length=MOST_NODES)
    edges: list[Edge] = Field([], max_length=5 * MOST_NODES)
    examples: list[Example] = Field([], max_length=20)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        for key, parts in (("fields", self.fields), ("nodes", self.nodes)):
            seen = set()
            for index, part in enumerate(parts):
                if part.name in seen:
                    raise refusal(f"{key}.{index}.name", f"Two {key} are called `{part.name}`.")
                seen.add(part.name)
        for index, edge in enumerate(self.edges):
            for end, name, special in (
                ("source", edge.source, START),
                ("target", edge.target, END),
            ):
                if name != special and name not in self.node_named:
                    message = f"`{name}` is neither a node nor `{special}`."
                    raise refusal(f"edges.{index}.{end}", message)
        names = [path for path, _ in self.walk()]
        if len(names) > MOST_NODES:
            raise refusal("nodes", f"With its subgraphs, a draft has at most {MOST_NODES} nodes.")
        if any(len(path) > DEEPEST for path in names):
            raise refusal("nodes", f"Subgraphs may be nested at most {DEEPEST - 1} deep.")
        if self.code_size > MOST_CODE:
            raise refusal("nodes", f"The expressions may have {MOST_CODE:,} characters in all.")
        return self

    @cached_property
    def code_size(self) -> int:
        size = sum(len(edge.when) + len(edge.each) for edge in self.edges)
        for node in self.nodes:
            if isinstance(node, SetNode):
                size += sum(len(each.value) for each in node.sets)
            elif isinstance(node, SubgraphNode) and node.draft:
                size += node.draft.code_size
        return size

    @cached_property
    def field_named(self) -> dict[str, StateField]:
        return {field.name: field for field in self.fields}

    @cached_property
    def node_named(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def leaving(self) -> defaultdict[str, list[Edge]]:
        return self._edges_by("source")

    @cached_property
    def entering(self) -> defaultdict[str, list[Edge]]:
        return self._edges_by("target")

    @cached_property
    def inputs(self) -> list[StateField]:
        return [field for field in self.fields if field.input]

    def _edges_by(self, end: str) -> defaultdict[str, list[Edge]]:
        grouped = defaultdict(list)
        for edge in self.edges:
            grouped[getattr(edge, end)].append(edge)
        return grouped

    def chooses(self, source: str) -> bool:
        """Whether the edges that leave a node are rules, of which one is taken."""
        return any(edge.when.strip() for edge in self.leaving[source])

    def commands(self, source: str) -> bool:
        return source != START and self.node_named[source].command and bool(self.leaving[source])

    def is_fixed(self, edge: Edge) -> bool:
        return not (edge.each.strip() or self.chooses(edge.source) or self.commands(edge.source))

    def joined(self, target: str) -> list[str]:
        """The nodes that must all have run before this one."""
        sources = [each.source for each in self.entering[target] if self.is_fixed(each)]
        waited = [source for source in dict.fromkeys(sources) if source not in (START, target)]
        return waited if target != END and self.node_named[target].join and waited[1:] else []

    def sender(self, target: str) -> Edge | None:
        """The edge that sends a node its tasks, if it gets them that way."""
        return next((edge for edge in self.entering[target] if edge.each.strip()), None)

    def walk(self) -> Iterator[tuple[tuple[str, ...], Node]]:
        """Every node with its path, those of subgraphs too."""
        for node in self.nodes:
            yield (node.name,), node
            if isinstance(node, SubgraphNode) and node.draft:
                yield from (((node.name, *path), inner) for path, inner in node.draft.walk())

    def card(self, graph_id: str) -> views.GraphCard:
        examples = [views.Example(each.title, each.input) for each in self.examples]
        sample = views.Example("A sample", {field.name: _sample(field) for field in self.inputs})
        return views.GraphCard(
            graph_id, self.title, self.summary, examples=(*examples,) or (sample,)
        )

    def document(self) -> views.Json:
        return self.model_dump(exclude_defaults=True)


def initial(field: StateField) -> Any:
    """A field's default, or else the empty value of its type."""
    return empty_value(field.type) if field.default is None else field.default


def _sample(field: StateField) -> Any:
    samples = {"text": "Hello", "messages": [{"role": "user", "content": "Hello"}]}
    return initial(field) or samples.get(field.type, initial(field))


@lru_cache(maxsize=MOST_NODES)
def _stack(text: str) -> Stack:
    return read_stack(json.loads(text))


def read_draft(document: views.Json, subject: str = "The draft") -> Draft:
    """The draft in a JSON value. Raises `InputError`, which names the place."""
    if wrong := DRAFT.wrong_version(document):
        problems = [wrong]
    else:
        try:
            draft = Draft.model_validate(document)
        except ValidationError as error:
            problems = [problem(_untagged(each)) for each in error.errors()[:10]]
        else:
            if not (wrong := DRAFT.wrong_size(draft.document())):
                return draft
            problems = [wrong]
    raise InputError(cannot_be_used(subject, problems))


def _untagged(error: Any) -> Any:
    """pydantic puts a node's kind into the path, where the file has no such key."""
    path = error["loc"]
    kept = [part for index, part in enumerate(path) if index < 2 or path[index - 2] != "nodes"]
    if error["type"].startswith("union_tag"):
        return error | {"loc": (*kept, "kind"), "msg": f"This should be one of {', '.join(KINDS)}"}
    if error["type"] == "too_long":
        return error | {"loc": kept, "msg": f"The limit is {error['ctx']['max_length']:,}"}
    return error | {"loc": kept}
