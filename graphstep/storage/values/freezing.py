"""Turning values into nodes and parts, with work only for what has changed since the last time."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from operator import is_, length_hint
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from ormsgpack import packb
from xxhash import xxh3_128_digest as fingerprint

from graphstep.common.collector import collector_paused
from graphstep.common.encoded import pack_exactly
from graphstep.common.secrets import Secrets, holds_secret
from graphstep.storage.values import nodes, objects, pickles
from graphstep.storage.values.blocks import DEPTH_LIMIT, FEW, SCALARS, Blocks, Within
from graphstep.storage.values.classes import label_of
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.kinds import QUOTING, Items, Kind, flat, kind_of, pairs
from graphstep.storage.values.losses import Loss, Why, Withheld
from graphstep.storage.values.nodes import INLINE_LIMIT, Frozen, Part, array, extension, mapping
from graphstep.storage.values.sharing import Link, LinkFinder
from graphstep.storage.values.signing import sign
from graphstep.storage.values.splitting import Cutter, spilled
from graphstep.storage.values.watch import Trace
from graphstep.storage.values.withholding import shows_secret, without_secrets

_SHORTEST_KEY = 12
_TEXT_MARKS = frozenset([*range(0xA0, 0xC0), 0xD9, 0xDA])
_TANGLE = 500_000
_GET_ATTRIBUTE: Any = object.__getattribute__


class _NoTree(Exception):
    """The object with this id contains itself. With None, parts are shared many times over."""


class JsonData(NamedTuple):
    """Our own plain data, scrubbed already, which is packed in one call."""

    data: object


class Freezer(Blocks):
    """It holds on to what it has frozen until the second `forget` after. One thread at a time.

    It begins with what `outer` knows, as a subgraph begins with much of its caller's state.
    """

    def __init__(
        self, keeper: Keeper, outer: Freezer | None = None, secrets: Secrets | None = None
    ) -> None:
        super().__init__(outer, secrets or Secrets())
        self._keeper = keeper
        self._links = LinkFinder()
        self._cutter: Cutter = outer._cutter if outer else Cutter()

    def freeze(self, value: object) -> tuple[Frozen, list[Loss]]:
        """A value, and what of it is only kept in memory."""
        if value is None:
            return Frozen(packb(None)), []
        frozen, trace = self._whole(value)
        if links := self._links.links_in(value, trace.ids, trace.id_lists):
            listed, _ = self._whole(_copies(links))
            node = extension(nodes.SHARED, array([frozen.node, listed.node]))
            frozen = Frozen(node, [*frozen.parts, *listed.parts])
        return frozen, trace.losses

    def freeze_each(
        self, values: Mapping[str, object]
    ) -> tuple[dict[str, Frozen], list[Link], dict[str, list[Loss]]]:
        """Several values, the links that `linked` takes for their dict, and the losses by key."""
        frozen, losses, ids, id_lists = {}, {}, [], []
        for key, value in values.items():
            frozen[key], trace = self._whole(value)
            ids += trace.ids
            id_lists += trace.id_lists
            if trace.losses:
                losses[key] = trace.losses
        return frozen, self._links.links_in(dict(values), ids, id_lists), losses

    def _whole(self, value: object) -> tuple[Frozen, Trace]:
        if type(value) is Frozen:
            return value, Trace()
        trace = self._trace = Trace()
        self._within = Within.DATA
        with collector_paused():
            try:
                node = self._node(value)
            except _NoTree:
                trace = self._trace = Trace()
                node = self._pickle(value)
        self._used.update(trace.reusable)
        return Frozen(node, trace.parts), trace

    def _node(self, value: Any) -> bytes:
        kind = type(value)
        if kind in SCALARS:
            if kind is str or kind is bytes:
                if node := self._with_secret(value):
                    return node
                if len(value) > INLINE_LIMIT:
                    return self._long(value)
            try:
                return packb(value)
            except TypeError:  # Half a surrogate pair, or a very large number.
                if kind is str:
                    return self._long(value)
        trace, key = self._trace, id(value)
        if (kind is dict or kind is list) and not value:
            self._watch(value, [], value)
            return b"\x80" if kind is dict else b"\x90"
        if key in self._open:
            raise _NoTree(key)
        start, met, within = len(trace.parts), len(trace.ids), self._within
        self._open.add(key)
        self._deepest = max(self._deepest, len(self._open))
        try:
            node = self._compound(value) if len(self._open) < DEPTH_LIMIT else self._pickle(value)
            if len(trace.ids) - met > _TANGLE and len(set(trace.ids[met:])) < _TANGLE // 1000:
                raise _NoTree(None)
        except Exception as error:  # An object may also be half made, or change meanwhile.
            if isinstance(error, _NoTree) and error.args[0] != key:
                raise
            del trace.parts[start:]
            self._within = within
            node = self._pickle(value)
        finally:
            self._open.remove(key)
        return spilled(node, trace.parts, start)

    def _compound(self, value: Any) -> bytes:
        kind = type(value)
        if self._within is Within.MESSAGE and kind in (dict, list) and (node := self._row(value)):
            self._watch_rows([value], node)
            return node
        if kind is list:
            items = value[:]
            self._watch(value, items, value)
            return self._list(items)
        if kind is dict:
            return self._dict(value)
        if kind is Items:
            return self._list(value.members)
        if kind is JsonData:
            with suppress(TypeError):  # Anything but plain data takes the long way.
                return pack_exactly(value.data)
            return self._node(value.data)
        if kind is Withheld:
            return self._kept(value.value, "secret")
        standard = kind_of(value)
        if not standard and (form := objects.form_of(kind)):
            return self._object(value, form)
        if standard and (made_of := standard.apart(value)) is not None:
            return self._standard(value, standard, made_of)
        return self._pickle(value)

    def _watch(self, container: object, members: list[Any], *views: Any) -> None:
        if self._making:  # Only a block is ever asked whether it has changed.
            self._trace.watch(container, members, *views)
        if self._within is not Within.MESSAGE:
            self._trace.ids.append(id(container))

    # Lists and dicts

    def _dict(self, value: dict[Any, Any]) -> bytes:
        items = flat(value)
        keys = items[::2]
        self._watch(value, keys + items[1::2], value, value.values())
        if self._within is Within.OBJECT:
            items = without_secrets(items)
        if not {str}.issuperset(map(type, keys)):
            return extension(nodes.KIND, array([packb("dict"), self._list(items)]))
        if node := self._flat(items, is_dict=True):
            return node
        made = self._blocks(items)
        if isinstance(made, bytes) or any(key[0] not in _TEXT_MARKS for key in made[::2]):
            listed = made if isinstance(made, bytes) else array(made)
            return extension(nodes.KIND, array([packb("dict"), listed]))
        return mapping(made)

    def _list(self, items: list[Any]) -> bytes:
        made = self._flat(items, is_dict=False) or self._blocks(items)
        return made if isinstance(made, bytes) else array(made)

    def _flat(self, items: list[Any], *, is_dict: bool) -> bytes | None:
        if (node := _flat_node(items, is_dict=is_dict)) is None or self._secrets.occur_in(node):
            return None
        return None if self._within is Within.OBJECT and any(map(shows_secret, items)) else node

    # Texts and bytes

    def _with_secret(self, value: str | bytes) -> bytes | None:
        """The node of a text that quotes a secret, which is stored with a gap in that place."""
        if len(value) > INLINE_LIMIT and (id(value) in self._used or id(value) in self._known):
            return None
        if isinstance(value, bytes):
            return self._kept(value, "secret") if self._secrets.occur_in(value) else None
        by_shape = self._within is Within.OBJECT and shows_secret(value)
        if len(pieces := self._secrets.split(value, by_shape=by_shape)) == 1:
            return None
        made = [
            extension(nodes.KEPT, packb(["secret", "quoted", self._keeper.keep_secret(piece)]))
            if position % 2
            else self._node(piece)
            for position, piece in enumerate(pieces)
        ]
        return extension(nodes.KIND, array([packb(QUOTING), *made]))

    def _long(self, value: str | bytes) -> bytes:
        """The entry holds the value, so no other can have its id meanwhile."""
        if isinstance(value, bytes):
            return self._cut(id(value), value, lambda: value)
        encoded = self._cut(id(value), value, lambda: value.encode(errors="surrogatepass"))
        return extension(nodes.TEXT, encoded)

    def _cut(self, key: object, holding: object, data: Any) -> bytes:
        if (entry := self._used.get(key) or self._known.get(key)) is None:
            parts: list[Part] = []
            entry = self._cutter.node(data(), parts), parts, holding
        self._remember(key, entry)
        self._trace.parts += entry[1]
        node: bytes = entry[0]
        return node

    # Objects

    def _standard(self, value: Any, kind: Kind, made_of: Any) -> bytes:
        trace, within = self._trace, self._within
        if isinstance(value, dict):
            items = made_of[-1].members
            self._watch(value, items[::2] + items[1::2], value, value.values())
            if within is Within.OBJECT:
                made_of[-1] = Items(without_secrets(items))
        elif isinstance(value, set | deque):
            self._watch(value, made_of[0].members, value)
        elif kind.name == "tuple" and len(value) == 2 and within is Within.OBJECT:
            made_of = [Items(without_secrets(list(value)))]  # A header and its value.
        elif kind.name == "Send":
            self._watch_attributes(value)
        elif kind.name == "namespace":
            self._within = Within.OBJECT
            trace.ids.append(id(value))
        elif kind.name in ("ndarray", "bytearray"):
            was = _print_of(made_of)
            trace.checks.append(lambda: _print_of(kind.apart(value) or ()) == was)
            trace.ids.append(id(value))
        node = array([packb(kind.name), *map(self._node, made_of)])
        self._within = within
        return extension(nodes.KIND, node)

    def _object(self, value: Any, form: objects.Form) -> bytes:
        trace, kind, within = self._trace, type(value), self._within
        label = label_of(kind)
        signature = b""
        if not objects.is_langchain_data(kind):
            signature = self._keeper.class_signature(kind, label)
            self._within = Within.OBJECT
        elif isinstance(value, BaseMessage):
            self._within = Within.MESSAGE
        more: list[bytes] = []
        if form == "enum":
            fields = {"name": value.name, "value": value.value}
            self._within = Within.MESSAGE
        elif form == "namedtuple":
            fields = dict(zip(kind._fields, value, strict=True))
        else:
            fields = self._watch_attributes(value)
            if within is not Within.MESSAGE:
                trace.ids.append(id(value))
        if form == "model":
            more = [
                packb(sorted(value.__pydantic_fields_set__)),
                self._node(getattr(value, "__pydantic_extra__", None)),
                self._node(getattr(value, "__pydantic_private__", None)),
            ]
        if self._within is Within.OBJECT:
            fields = dict(pairs(without_secrets(flat(fields))))
        made = [node for name, item in fields.items() for node in (packb(name), self._node(item))]
        self._within = within
        head = packb(label), packb(signature), packb(form)
        return extension(nodes.OBJECT, array([*head, mapping(made), *more]))

    def _watch_attributes(self, value: Any) -> dict[str, Any]:
        trace, fields = self._trace, objects.attributes_of(value)
        members = list(fields.values())
        if objects.slots_of(type(value)) or type(value).__getattribute__ is not _GET_ATTRIBUTE:

            def is_unchanged() -> bool:
                now = objects.attributes_of(value)
                return now.keys() == fields.keys() and all(map(is_, now.values(), members))

            trace.checks.append(is_unchanged)
        elif type(value).__dictoffset__:
            own = vars(value)
            trace.watch(own, members, own.values())
            trace.models.append(value)
            trace.dicts.append(own)
        return fields

    def _pickle(self, value: object) -> bytes:
        keeper = self._keeper
        if keeper.keeps(value) or (data := pickles.dumps(value, keeper)) is None:
            return self._kept(value, "live")
        was, name = fingerprint(data), type(value).__name__
        self._trace.checks.append(lambda: fingerprint(pickles.dumps(value, keeper) or b"") == was)
        self._trace.ids.append(id(value))
        if (entry := self._used.get(was) or self._known.get(was)) is None:
            signature = sign(keeper.key, b"pickle", data)
            is_private = self._secrets.occur_in(data) or holds_secret(value)
            entry = signature, is_private
        self._remember(was, entry)
        signature, is_private = entry
        if is_private:
            # Its pickle is kept, and not itself, so that a fork still gets a copy of its own.
            self._trace.losses.append(Loss(name, "secret"))
            token = keeper.keep(data, f"pickle:{signature.hex()}")
            return extension(nodes.KEPT, packb([name, "secret", token]))
        content = self._cut(("pickle", was), None, lambda: data)
        return extension(nodes.PICKLE, array([packb(name), packb(signature), content]))

    def _kept(self, value: object, why: Why) -> bytes:
        keeper, name = self._keeper, type(value).__name__
        if type(value) is str and len(value) >= _SHORTEST_KEY:
            self._secrets.add([value])  # An error or a print may quote it.
        token = keeper.keep_secret(value) if type(value) is str else keeper.keep(value)
        self._trace.losses.append(Loss(name, why))
        return extension(nodes.KEPT, packb([name, why, token]))


def _flat_node(items: list[Any], *, is_dict: bool) -> bytes | None:
    """The node of a few short texts and numbers, which is made in one call."""
    if len(items) > FEW * 2 or not SCALARS.issuperset(map(type, items)):
        return None
    if sum(map(length_hint, items)) > INLINE_LIMIT * 2:
        return None
    try:
        return packb(dict(pairs(items)) if is_dict else items)
    except TypeError:
        return None


def _print_of(made_of: Any) -> list[object]:
    return [fingerprint(each) if isinstance(each, bytes) else each for each in made_of]


def _copies(links: list[Link]) -> list[list[list[int | str]]]:
    return [[list(path) for path in link] for link in links]
