"""What the writers of a draft's source share: the module, its names, and a draft's place in it."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from graphstep.features.builder.expressions import field_read
from graphstep.features.builder.model import Draft, Node
from graphstep.features.builder.printing import Reader, code, is_plain
from graphstep.features.codegen.python import ANY, Code, Module, Name

LITERAL = Name("Literal", "typing")

_OURS = """
    Annotated Any AnyMessage BaseChatModel BaseDecisionModel BaseModel BaseTool CachePolicy Command
    CompiledStateGraph END Field HumanMessage InMemoryCache Literal OfflineClassifier OfflineModel
    RetryPolicy START Send StateGraph SystemMessage ToolNode TypedDict add_messages answer build
    builder chat_model choices classifier dataclass fallback_model field graph helper_model
    interrupt key messages model operator os prompt question reply result state system tasks update
    init_chat_model l I O
"""


def identifier(text: str) -> str:
    """A Python name that is as like the text as can be."""
    normal = unicodedata.normalize("NFKC", text)
    name = "".join(each if f"a{each}".isidentifier() else "_" for each in normal)
    name = unicodedata.normalize("NFKC", re.sub("_+", "_", name).strip("_"))[:60]
    return name if name.isidentifier() else f"n_{name}".rstrip("_")


def class_name(text: str) -> str:
    return identifier("".join(word[:1].upper() + word[1:] for word in identifier(text).split("_")))


@dataclass
class Namespace:
    """The module that a draft and its subgraphs are written into, and the names taken in it."""

    module: Module
    taken: set[str] = field(default_factory=lambda: {*_OURS.split(), *vars(builtins)})
    metered: set[str] = field(default_factory=set)
    """The functions that hold expressions, as `outer.inner`."""
    agents: dict[int, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    """By the `id` of its node, each agent's builder and that function's keyword parameters."""

    def fresh(self, wanted: str, suffix: str = "") -> str:
        """Take a name that nothing else has."""
        name, number = wanted, 1
        while name in self.taken or name in self.module.names or keyword.iskeyword(name):
            name = f"{wanted}{suffix}{number if number > 1 or not suffix else ''}"
            number += 1
        self.taken.add(name)
        return name


@dataclass
class GraphScope:
    """One draft, the root or a subgraph, while it is being written."""

    namespace: Namespace
    draft: Draft
    builder: str
    """The name of the function that builds it."""
    prefix: str = ""
    """Begins the names of its classes."""
    unfinished: frozenset[str | None] = frozenset()
    """The nodes that have a flaw, in themselves or in their edges."""
    state: str = "State"
    input: str | None = None
    tasks: dict[str, str] = field(default_factory=dict)
    """For each node that is sent its tasks, the class of what it gets."""
    needs: dict[str, None] = field(default_factory=dict)
    """The parameters of its builder."""

    @property
    def module(self) -> Module:
        return self.namespace.module

    @property
    def update_type(self) -> str:
        is_dict = self.draft.state == "typeddict"
        return self.state if is_dict else f"dict[str, {self.module.name(ANY)}]"

    def need(self, names: Iterable[str]) -> list[Name]:
        wanted = dict.fromkeys(names)
        self.needs |= wanted
        return [Name(name) for name in wanted]

    def read(self, name: str) -> ast.expr:
        """How a function of the whole state reads a field."""
        state, entry = ast.Name("state"), self.draft.field_named.get(name)
        if self.draft.state != "typeddict" and is_plain(name):
            return ast.Attribute(state, name)
        if entry is None or entry.default is None or entry.reducer != "replace":
            return field_read(name)
        default = ast.parse(repr(entry.default), mode="eval").body
        return ast.Call(ast.Attribute(state, "get"), [ast.Constant(name), default], [])

    def reader(self, node: Node) -> Reader:
        return field_read if node.name in self.tasks else self.read


def read_code(read: Reader, name: str) -> Code:
    return code(field_read(name), read)
