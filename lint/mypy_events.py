"""A mypy plugin that checks the journal's events against `graphstep/storage/events.py`.

`event["name"]` and `event.get("name")` have the type of that field of the event's data. For an
event of unknown kind, some kind must have the field. `Recorder.add` must be given the data of
the kind that it is given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from mypy.nodes import TypeInfo
from mypy.plugin import MethodContext, MethodSigContext, Plugin
from mypy.typeops import make_simplified_union, try_getting_str_literals
from mypy.types import (
    CallableType,
    Instance,
    NoneType,
    TupleType,
    Type,
    TypedDictType,
    get_proper_type,
    get_proper_types,
)

EVENTS = "graphstep.storage.events"
EVENT = "graphstep.storage.journal.Event"
ADD = "graphstep.engine.recorder.Recorder.add"


class EventsPlugin(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if fullname in (f"{EVENT}.__getitem__", f"{EVENT}.get"):
            return partial(self._field, has_default=fullname.endswith("get"))
        return None

    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], CallableType] | None:
        return self._add if fullname == ADD else None

    def _field(self, call: MethodContext, *, has_default: bool) -> Type:
        assert isinstance(call.type, Instance)
        data = get_proper_type(call.type.args[0])
        kinds = [data] if isinstance(data, TypedDictType) else list(self._kinds().values())
        names = try_getting_str_literals(call.args[0][0], call.arg_types[0][0]) or []
        types = [kind.items[name] for kind in kinds for name in names if name in kind.items]
        if not types:
            field = " or ".join(names) or "that mypy cannot work out"
            call.api.fail(f"This event has no field {field}: see {EVENTS}", call.context)
        # Where kinds disagree on a field, only the reader knows which it has.
        if not types or not _are_alike(types):
            return call.default_return_type
        defaults = (call.arg_types[1] or [NoneType()]) if has_default else []
        return make_simplified_union([types[0], *defaults])

    def _add(self, call: MethodSigContext) -> CallableType:
        signature, kind = call.default_signature, call.args[0][0]
        names = try_getting_str_literals(kind, call.api.get_expression_type(kind)) or []
        kinds = self._kinds()
        if not (types := [kinds[name] for name in names if name in kinds]):
            return signature
        first, _, *rest = signature.arg_types
        return signature.copy_modified(arg_types=[first, make_simplified_union(types), *rest])

    def _kinds(self) -> dict[str, TypedDictType]:
        """Return the type of each kind's data."""
        found = self.lookup_fully_qualified(f"{EVENTS}.Kinds")
        assert found and isinstance(found.node, TypeInfo) and found.node.typeddict_type
        table = found.node.typeddict_type.items
        return {
            kind: data
            for kind, pair in zip(table, get_proper_types(list(table.values())), strict=True)
            if isinstance(pair, TupleType)
            and isinstance(data := get_proper_type(pair.items[0]), TypedDictType)
        }


def _are_alike(types: Iterable[Type]) -> bool:
    return len(set(get_proper_types(list(types)))) == 1


def plugin(version: str) -> type[Plugin]:
    return EventsPlugin
