"""Flaws of the state's fields, and of the names that refer to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property

from graphstep.features.builder import usage
from graphstep.features.builder.inference import Uses
from graphstep.features.builder.model import Draft
from graphstep.features.builder.printing import is_plain
from graphstep.features.builder.value_types import fits
from graphstep.features.builder.views import Fix, Flaw
from graphstep.features.codegen.forms import is_pydantics

# In the body of a class, an attribute would hide these from the lines below it.
_USED_BY_CLASSES = {"str", "int", "float", "bool", "list", "dict", "Any", "AnyMessage", "Literal"}
_USED_BY_CLASSES |= {"Annotated", "operator", "add_messages", "field", "Field", "self"}
_PURPOSES = {"into": "that gets the answer", "history": "that holds the conversation"}
_MOST_GUESSES = 20


def suits_a_class(name: str) -> bool:
    return is_plain(name) and name not in _USED_BY_CLASSES and not is_pydantics(name)


def field_flaws(draft: Draft) -> Iterator[Flaw]:
    for index, field in enumerate(draft.fields):
        place = f"fields.{index}"
        if draft.state != "typeddict" and not suits_a_class(field.name):
            message = (
                f"`{field.name}` cannot be an attribute of a class. A TypedDict takes any name."
            )
            yield Flaw(
                f"{place}.name", message, fix=Fix("Use one", "change", ("state", "typeddict"))
            )
        if field.reducer == "messages" and field.type != "messages":
            yield Flaw(f"{place}.reducer", f"`{field.name}` does not hold messages.")
        if field.reducer == "add" and field.type == "boolean":
            yield Flaw(f"{place}.reducer", f"`{field.name}` holds yes or no, which do not add up.")
        if field.default is None:
            continue
        if not fits(field.default, "list" if field.type == "messages" else field.type):
            yield Flaw(f"{place}.default", f"The default of `{field.name}` is not {field.type}.")
        elif field.default and (field.reducer != "replace" or field.type == "messages"):
            message = f"`{field.name}` begins empty: LangGraph gives a reducer no default."
            yield Flaw(f"{place}.default", message)


def retyping(name: str, kind: str) -> Fix:
    return Fix(f"Make `{name}` hold {kind}", "change_field", (name, "type", kind))


class Names:
    """Judges the names that nodes and edges use."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._fields = draft, draft.field_named
        self._guesses = 0

    @cached_property
    def uses(self) -> Uses:
        return Uses(self._draft.model_dump())

    def adding_input(self, name: str) -> Fix:
        return Fix(f"Add `{name}` as an input", "add_used_field", (name, True))

    def reading(self, place: str, names: Iterable[str], item: str | None = None) -> Iterator[Flaw]:
        for name in (each for each in names if each != item):
            field = self._fields.get(name)
            if field is None and name in ("true", "false", "null", "none"):
                yield Flaw(place, "Python spells these `True`, `False` and `None`.")
            elif field is None:
                is_prompt = place in usage.PROMPTS
                other = f"For the braces themselves, write {{{{{name}}}}}." if is_prompt else ""
                hint = self.guess(name) or other or f'As text, it is "{name}".'
                yield Flaw(
                    place, f"There is no field `{name}`. {hint}", fix=self.adding_input(name)
                )

    def unwritable(self, place: str, name: str) -> Flaw:
        if not name:
            return Flaw(place, f"Name the field {_PURPOSES.get(place, 'to set')}.")
        fix = Fix(f"Add `{name}`", "add_used_field", (name, False))
        if place == "history":
            fix = Fix(fix.label, "add_field", (name, "messages", False))
        return Flaw(place, f"There is no field `{name}`. {self.guess(name)}".strip(), fix=fix)

    def guess(self, name: str) -> str:
        # Each guess looks at every field, and a large draft may have lost them all.
        self._guesses += 1
        near = self._guesses <= _MOST_GUESSES and get_close_matches(name, self._fields, 1, 0.75)
        return f"Did you mean `{near[0]}`?" if near else ""
