"""Making values of nodes. Nothing that someone else stored can make this run their code."""

from __future__ import annotations

import threading
from typing import Any, ClassVar

from langchain_core.messages import BaseMessage
from langgraph.types import Send

from graphstep.common.secrets import Secrets
from graphstep.storage.values import nodes, objects, pickles
from graphstep.storage.values.classes import class_at, stock_name
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.kinds import BUILDERS
from graphstep.storage.values.losses import Loss, Why
from graphstep.storage.values.nodes import PartSource
from graphstep.storage.values.reading import Reader
from graphstep.storage.values.sharing import linked
from graphstep.storage.values.signing import is_signed
from graphstep.storage.values.stock_objects import stock_object

_SHARED_BYTES = 16_000_000


class Thawer(Reader):
    """An object that cannot be made again is noted in `losses`, and takes nothing else with it."""

    def __init__(self, source: PartSource, keeper: Keeper, secrets: Secrets | None = None) -> None:
        super().__init__(source)
        self._secrets = secrets
        self._keeper = keeper
        self._classes: dict[tuple[str, bytes], type | Why] = {}
        self._texts: dict[bytes, str] = {}
        self.losses: list[Loss] = []
        self.met_stock = False
        """Whether an object was one that LangGraph's serializer had written."""

    def extension(self, code: int, data: bytes) -> Any:
        match code:
            case nodes.PART:
                return self.unpack(self.part(data))
            case nodes.OBJECT:
                return self.object(*self.unpack(data))
            case nodes.TEXT:  # One that a list holds many times takes its memory once.
                if data not in self._texts:
                    self._texts[data] = super().extension(code, data)
                return self._texts[data]
            case nodes.KIND:
                return self.standard(*self.unpack(data))
            case nodes.PICKLE:
                return self.pickle(*self.unpack(data))
            case nodes.KEPT:
                return self.kept(*self.unpack(data))
            case nodes.PLAIN:
                name, plain = self.unpack(data)
                self.losses.append(Loss(name, "plain"))
                return plain
            case nodes.SHARED:
                return self.linked(*self.unpack(data))
        return (
            self.stock(code, data)
            if code <= nodes.LAST_STOCK_CODE
            else super().extension(code, data)
        )

    def standard(self, name: str, *made_of: Any) -> Any:
        build = BUILDERS[name]
        try:
            return build(*made_of)
        except Exception:  # A set's member has lost its class, or a library or time zone is gone.
            if name in ("set", "frozenset", "dict", "OrderedDict", "Counter", "defaultdict"):
                return self._lost(name, "unreadable") | {"items": made_of[-1]}
            return self._lost(name, "unreadable")

    def object(self, label: str, signature: bytes, form: str, fields: Any, *more: Any) -> Any:
        if not isinstance(fields, dict):
            raise ValueError("an object has no fields")
        if (label, signature) not in self._classes:
            self._classes[label, signature] = self._class(label, signature)
        kind = self._classes[label, signature]
        if isinstance(kind, type):
            try:
                return objects.build(kind, fields, *more)
            except Exception:  # An enum has lost the member, or a default's factory raises.
                kind = "unreadable"
        self.losses.append(Loss(stock_name(label)[1], kind))
        return fields.get("value") if form == "enum" else fields

    def pickle(self, name: str, signature: bytes, data: bytes) -> Any:
        if not is_signed(self._keeper.key, b"pickle", data, signature):
            return self._lost(name, "unsigned")
        return self._unpickled(name, data)

    def kept(self, name: str, why: Why, token: str) -> Any:
        try:
            found = self._keeper.find(token, self._secrets)
        except KeyError:
            return self._lost(name, why)
        return self._unpickled(name, found) if token.startswith("pickle:") else found

    def linked(self, value: Any, links: Any) -> Any:
        return linked(value, links)

    def stock(self, code: int, data: bytes) -> Any:
        self.met_stock = True
        return stock_object(code, self.unpack(data), self.losses)

    def _class(self, label: str, signature: bytes) -> type | Why:
        is_own = bool(signature) and is_signed(
            self._keeper.key, b"class", label.encode(), signature
        )
        may_import = is_own or label.startswith(("langchain_core.", "langgraph.types:"))
        kind = class_at(label, may_import=may_import)
        if kind is None:
            return "unknown"
        if is_own or objects.needs_no_signature(kind):
            return kind
        return "unsigned" if signature else "plain"

    def _unpickled(self, name: str, data: bytes) -> Any:
        try:
            return pickles.loads(data, self._keeper)
        except Exception:  # Its class is gone, or takes another state now.
            return self._lost(name, "unreadable")

    def _lost(self, name: str, why: Why) -> dict[str, Any]:
        self.losses.append(loss := Loss(str(name), why))
        return dict(loss.stand_in())


class Viewer(Thawer):
    """Gives one object for equal messages and texts, so what it gives must not be changed.

    A long conversation is then read in the time that its new messages take, and two are compared
    by identity. So too for `Send`s, which are read again at each of their steps.
    """

    _lock = threading.Lock()
    _recent: ClassVar[dict[bytes, Any]] = {}
    _older: ClassVar[dict[bytes, Any]] = {}
    _size = 0

    def __init__(self, source: PartSource, keeper: Keeper, secrets: Secrets | None = None) -> None:
        super().__init__(source, keeper, secrets)
        self._read = 0

    @classmethod
    def forget(cls) -> None:
        """Let go of the shared values. Those still wanted are read again."""
        with cls._lock:
            Viewer._recent, Viewer._older, Viewer._size = {}, {}, 0

    def needs(self, digest: bytes) -> bool:
        return digest not in self._recent and digest not in self._older

    def part(self, digest: bytes) -> bytes:
        data = super().part(digest)
        self._read += len(data)
        return data

    def extension(self, code: int, data: bytes) -> Any:
        if code in (nodes.JOIN, nodes.BYTES, nodes.SHARED):
            return super().extension(code, data)
        # A text goes by the digest of its bytes, so that those are not fetched for it.
        key = data[-nodes.DIGEST_SIZE :] if len(data) == nodes.DIGEST_SIZE + 2 else data
        if (entry := self._recent.get(key) or self._older.get(key)) and entry[0] == code:
            self._read += entry[2]
        else:
            read, lost = self._read, len(self.losses)
            value = super().extension(code, data)
            if len(self.losses) > lost or not _is_shareable(value):
                return value
            entry = code, value, self._read - read + len(data)
        if key not in self._recent:
            self._remember(key, entry)
        return entry[1][:] if type(entry[1]) is list else entry[1]

    def linked(self, value: Any, links: Any) -> Any:
        return value

    def _remember(self, key: bytes, entry: tuple[int, Any, int]) -> None:
        with self._lock:
            if Viewer._size > _SHARED_BYTES:
                Viewer._recent, Viewer._older, Viewer._size = {}, Viewer._recent, 0
            Viewer._recent[key] = entry
            Viewer._size += entry[2] // 3 + 200  # A message's text, itself and its block all count.


def _is_shareable(value: object) -> bool:
    """A reducer may change a list or a dict in place, but none of these."""
    if type(value) is list:
        return all(isinstance(item, BaseMessage | Send | str) for item in value)
    return isinstance(value, BaseMessage | Send | str)
