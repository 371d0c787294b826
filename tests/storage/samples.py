"""Seeded values of every sort, and a description that differs if anything about one does."""

import collections
import dataclasses
import datetime as dt
import decimal
import enum
import fractions
import functools
import ipaddress
import pathlib
import re
import types
import uuid
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send
from pydantic import BaseModel, ConfigDict, field_validator

T = TypeVar("T")


class State(TypedDict, total=False):
    v: Any
    w: Any
    out: Any


def sequence(*nodes, schema=State, **options):
    """A graph of these functions, one after the other."""
    named = [(f"n{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(schema).add_sequence(named).add_edge(START, "n0").compile(**options)


class Price(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def from_euros(cls, euros):
        return euros * 100


class Pet(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str = "rex"
    _toy: Any = None


class Dog(Pet):
    tricks: Any = 3


class Home(BaseModel):
    pet: Pet

    class Stage(enum.StrEnum):
        BUILT = "built"


class Box(BaseModel, Generic[T]):
    item: T


@dataclasses.dataclass
class Line:
    item: Any
    doubled: Any = dataclasses.field(init=False)

    def __post_init__(self):
        self.doubled = (self.item, 2)


@dataclasses.dataclass(frozen=True, slots=True)
class Sealed:
    item: Any


class Pair(NamedTuple):
    left: Any
    right: Any = 0


class Rights(enum.IntFlag):
    READ = 1
    WRITE = 2


class Cart:
    def __init__(self, item):
        self.item = item


class Shelf(list):
    pass


class Refusal(Exception):
    def __init__(self, code, *, reason):
        super().__init__(f"{code}: {reason}")
        self.code = code


def dog(item):
    made = Dog(tricks=item, colour="red")
    made._toy = (1, 2)
    return made


def read_only(array):
    array.flags.writeable = False
    return array


BERLIN = ZoneInfo("Europe/Berlin")
LEAVES = [
    lambda: (None, True, 0, -0.0, 1.0, float("nan"), 2**64, -(2**200), 1j, b"", bytearray(b"ab")),
    lambda: ("half \ud800", "zero \0", "long \udfff é" * 300, bytes(range(256)) * 20),
    lambda: dt.datetime(2024, 10, 27, 2, 30, tzinfo=BERLIN, fold=1),
    lambda: (dt.time(1, 2, 3, 4, dt.timezone(dt.timedelta(hours=2), "EET")), dt.date.min),
    lambda: (dt.datetime.now(dt.UTC), dt.timedelta(-1, 2, 3), range(1, 2**70, 3)),
    lambda: (decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=7)),
    lambda: (pathlib.Path("a/b"), pathlib.PureWindowsPath("C:/a"), re.compile(b"a+", re.I)),
    lambda: ipaddress.ip_network("10.0.0.0/8"),
    lambda: {(1, "a"), frozenset({2}), Home.Stage.BUILT},
    lambda: collections.Counter("hello"),
    lambda: (Rights.READ | Rights.WRITE, Home.Stage.BUILT, re.I, Price(cents=2), Box[int](item=1)),
    lambda: (len, Price, int, functools.partial(max, 1), ..., slice(1, 2)),
    lambda: (Refusal(404, reason="gone"), KeyError("a")),
    lambda: AIMessage("text").text,
    lambda: (np.arange(6.0).reshape(2, 3).T, np.arange(10)[::2], read_only(np.ones(2, ">i2"))),
    lambda: (np.array(["a", None], dtype=object), np.array([(7, 0.5)], dtype="i4,f8")),
    lambda: (np.array(1), np.zeros((0, 3)), np.array(["2024"], "M8[D]"), np.array(["ab"])),
    lambda: (np.float64(1.5), np.int8(1), np.bool_(True), np.str_("a")),
    lambda: pd.DataFrame({"a": [1, None], "b": pd.Categorical(["x", "y"])}, index=["i", "j"]),
    lambda: (pd.Series([1], dtype="Int64"), pd.Timestamp("2024-01-01", tz="Asia/Tokyo"), pd.NA),
]
HOLDERS = [
    lambda items: items,
    tuple,
    Shelf,
    lambda items: [*range(300), *items, *map(str, range(300))],
    lambda items: collections.deque(items, maxlen=9),
    lambda items: {str(n): item for n, item in enumerate(items)},
    lambda items: dict(zip([1, (2, 3), Home.Stage.BUILT], items, strict=False)),
    lambda items: collections.OrderedDict(enumerate(items)),
    lambda items: collections.defaultdict(list, enumerate(items)),
    lambda items: types.SimpleNamespace(items=items),
    lambda items: Home(pet=dog(items)),
    lambda items: ToolMessage("found", tool_call_id="1", artifact=items),
    lambda items: Document("page", metadata={"items": items}),
    lambda items: Send("node", items),
    lambda items: Command(update=items),
    *(Line, Sealed, Pair, Cart),
]


def random_value(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)()
    return rng.choice(HOLDERS)([random_value(rng, depth - 1) for _ in range(rng.randrange(1, 4))])


def described(value):
    kind = type(value)
    if isinstance(value, np.ndarray):
        return kind, value.dtype, value.shape, value.flags.writeable, repr(value.tolist())
    if isinstance(value, pd.DataFrame | pd.Series):
        return kind, repr(value), repr(value.dtypes)
    if isinstance(value, set | frozenset):
        return kind, sorted(map(repr, value))
    if isinstance(value, dict):
        return kind, getattr(value, "default_factory", None), described([*value.items()])
    if isinstance(value, list | tuple | collections.deque):
        return kind, getattr(value, "maxlen", None), [described(item) for item in value]
    if isinstance(value, BaseModel):
        hidden = value.__pydantic_extra__, value.__pydantic_private__, value.model_fields_set
        return kind, described([vars(value), *hidden])
    if dataclasses.is_dataclass(kind):
        return kind, described([getattr(value, field.name) for field in dataclasses.fields(kind)])
    if isinstance(value, Cart | types.SimpleNamespace | Exception):
        return kind, described([vars(value), getattr(value, "args", None)])
    return (kind, value.node, described(value.arg)) if kind is Send else (kind, repr(value))
