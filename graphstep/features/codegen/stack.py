"""A stack: an agent's model, tools, prompt and layers, as a `*.stack.json` file holds them."""

from __future__ import annotations

import keyword
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from langchain_core.tools import BaseTool
from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    SerializeAsAny,
    StringConstraints,
    ValidationError,
    model_validator,
)

from graphstep import views
from graphstep.common.phrases import suggestion
from graphstep.errors import InputError
from graphstep.features.codegen.catalogue import KINDS
from graphstep.features.codegen.catalogue.layer import Layer
from graphstep.features.codegen.files import STACK
from graphstep.features.codegen.forms import (
    Line,
    Part,
    Prose,
    ToolNames,
    cannot_be_used,
    is_pydantics,
    problem,
    refusal,
    setting,
)
from graphstep.features.codegen.views import Problem
from graphstep.models import tools as demo_tools

MOST_LAYERS = 40
DEMO_TOOLS = {each.name: each for each in vars(demo_tools).values() if isinstance(each, BaseTool)}

_ClassName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Za-z0-9]{0,39}$")]
_FieldName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
_Times = Annotated[int, Field(ge=1, le=100)]


class StackError(InputError):
    """A stack was refused. Each problem names its field."""

    def __init__(self, *problems: Problem, subject: str = "The stack") -> None:
        super().__init__(cannot_be_used(subject, problems))
        self.problems = problems


class OutputField(Part):
    name: _FieldName = setting(..., "Field", "Small letters, digits and underscores.")
    type: Literal["text", "integer", "number", "boolean", "list"] = setting("text", "Type")
    description: Prose = setting("", "Description")

    @model_validator(mode="after")
    def _is_free(self) -> Self:
        is_type = self.name in ("str", "int", "float", "bool", "list")
        if is_type or is_pydantics(self.name) or keyword.iskeyword(self.name):
            raise refusal("name", f"`{self.name}` has a meaning in Python already. Pick another.")
        return self


class Output(Part):
    """The structured answer that the agent must give."""

    name: _ClassName = setting("Answer", "Class", "A capital letter, then letters and digits.")
    strategy: Literal["tool", "provider"] = setting(
        "tool", "Enforced by", "A call of a tool, or the provider's own structured output."
    )
    fields: Annotated[list[OutputField], Field(min_length=1, max_length=50)]


class Faults(Part):
    """Simulated failures. They are given to the agent from outside, and never exported."""

    model: Literal["none", "timeout", "outage", "refusal", "endless"] = setting(
        "none",
        "The model",
        "`endless` never stops calling tools. Any fault uses the offline model.",
    )
    model_times: _Times | None = setting(None, "Each call fails so many times", blank="always")
    tools: Literal["none", "timeout", "outage"] = setting("none", "The tools")
    tool_times: _Times | None = setting(None, "Each call fails so many times", blank="always")


class Example(Part):
    title: Line
    input: JsonValue
    context: dict[str, JsonValue] | None = None


def _layer(value: object) -> Layer:
    kind = value.get("kind") if isinstance(value, dict) else None
    if not isinstance(kind, str):
        raise refusal("", 'A layer is an object with a kind, such as {"kind": "todo_list"}.')
    if kind not in KINDS:
        raise refusal(
            "kind", f"There is no kind of layer called {kind!r}. {suggestion(kind, KINDS)}"
        )
    return KINDS[kind].model_validate(value)


class Stack(Part):
    version: int = STACK.version
    title: Line = setting("My agent", "Title")
    summary: Prose = ""
    model: Literal["selected", "offline"] = setting(
        "selected", "Model", "`selected` is the app's model, which is the offline one by default."
    )
    tools: ToolNames = setting([], "Tools")
    system_prompt: Prose = setting("", "System prompt", widget="prose")
    output: Output | None = None
    layers: list[Annotated[SerializeAsAny[Layer], BeforeValidator(_layer)]] = Field(
        default_factory=list, max_length=MOST_LAYERS
    )
    faults: Faults = Faults()
    examples: list[Example] = Field(default_factory=list, max_length=20)

    @property
    def active(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.on]

    def card(self, graph_id: str) -> views.GraphCard:
        examples = [views.Example(each.title, each.input, each.context) for each in self.examples]
        hello = views.Example("Hello", {"messages": [{"role": "user", "content": "Hello"}]})
        return views.GraphCard(
            graph_id, self.title, self.summary, examples=(*examples,) or (hello,)
        )


def read_stack(document: views.Json, subject: str = "The stack") -> Stack:
    """The stack in a JSON value. Raises `StackError`."""
    if wrong := STACK.wrong_version(document) or STACK.wrong_size(document):
        raise StackError(wrong, subject=subject)
    try:
        stack = Stack.model_validate(document)
    except ValidationError as error:
        raise StackError(*map(problem, error.errors()[:50]), subject=subject) from None
    if problems := list(_conflicts(stack)):
        raise StackError(*problems, subject=subject)
    return stack


def _conflicts(stack: Stack) -> Iterator[Problem]:
    """What is wrong between the parts of a stack, each of which is valid."""
    for tool in stack.tools:
        if tool not in DEMO_TOOLS:
            yield Problem("tools", f"There is no tool {tool!r}. {suggestion(tool, DEMO_TOOLS)}")
    if len(set(stack.tools)) < len(stack.tools):
        yield Problem("tools", "A tool is listed twice.")
    fields = [field.name for field in stack.output.fields] if stack.output else []
    for index, name in enumerate(fields):
        if name in fields[:index]:
            yield Problem(f"output.fields.{index}.name", f"There are two fields called `{name}`.")
    names: set[str] = set()
    for index, layer in enumerate(stack.layers):
        if not layer.on:
            continue
        if layer.name in names:
            twice = f"`{layer.name}` is in the stack twice, and LangChain refuses that."
            yield Problem(f"layers.{index}.{layer.named_by or 'kind'}", twice)
        names.add(layer.name)
        for tool in getattr(layer, layer.names_real_tools) if layer.names_real_tools else ():
            if tool not in stack.tools:
                place = f"layers.{index}.{layer.names_real_tools}"
                yield Problem(place, f"`{tool}` is not one of the agent's tools.")
