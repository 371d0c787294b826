"""The parts of a stack are pydantic models. Their forms are read from their fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from graphstep.features.codegen.views import Problem, Setting, Widget

LONGEST_TEXT = 20_000

Prose = Annotated[str, StringConstraints(max_length=LONGEST_TEXT)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
ToolName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w.-]{1,64}$")]
ToolNames = Annotated[list[ToolName], Field(max_length=100)]
Count = Annotated[int, Field(ge=0, le=10_000_000)]
Positive = Annotated[int, Field(ge=1, le=10_000_000)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def setting(
    default: Any, label: str, help: str = "", *, widget: Widget | None = None, blank: str = ""
) -> Any:
    """A field that has an entry in its part's form. A `default` of `...` makes it required."""
    shown: dict[str, Any] = {"widget": widget, "blank": blank}
    return Field(default, title=label, description=help, json_schema_extra=shown)


def refusal(place: str, message: str) -> PydanticCustomError:
    """An error for a model's validator to raise, which is shown at one of the model's fields."""
    return PydanticCustomError("refusal", "{message}", {"place": place, "message": message})


def problem(error: ErrorDetails) -> Problem:
    facts: dict[str, Any] = error.get("ctx", {})
    place = ".".join(str(part) for part in (*error["loc"], facts.get("place", "")) if part != "")
    match error["type"]:
        case "value_error":
            message = str(facts["error"])
        case "missing" | "string_too_short":
            message = "This needs a value."
        case _ if error["input"] in (None, "") and error["type"] != "extra_forbidden":
            message = "This needs a value."
        case "extra_forbidden":
            message = "There is no such setting."
        case "too_short":
            message = "This needs at least one entry."
        case "string_pattern_mismatch":
            message = f"This is not a usable name: it should match {facts['pattern']}"
        case "int_parsing" | "int_from_float":
            message = "This should be a whole number."
        case _:
            message = error["msg"].replace("Input should", "This should").removesuffix(".") + "."
    return Problem(place, message)


def cannot_be_used(subject: str, problems: Sequence[Problem]) -> str:
    lines = (f"{each.place}: {each.message}".removeprefix(": ") for each in problems[:10])
    return f"{subject} cannot be used. {' '.join(lines)}"


def is_pydantics(name: str) -> bool:
    """Whether a field of a model cannot have this name."""
    return hasattr(BaseModel, name) or name.startswith(("model_", "_")) or name == "Config"


def form(part: type[Part]) -> tuple[Setting, ...]:
    return tuple(_setting(name, each) for name, each in part.model_fields.items() if each.title)


def _setting(name: str, field: FieldInfo) -> Setting:
    shown: Any = field.json_schema_extra
    types = _flattened(field.annotation)
    choices = tuple(each for each in types if isinstance(each, str))
    return Setting(
        name,
        field.title or name,
        shown["widget"] or _widget(types),
        None if field.is_required() else field.default,
        field.description or "",
        choices,
        optional=type(None) in types,
        blank=shown["blank"],
    )


def _flattened(annotation: Any) -> list[Any]:
    inner = [each for argument in get_args(annotation) for each in _flattened(argument)]
    return [get_origin(annotation) or annotation, *inner]


def _widget(types: list[Any]) -> Widget:
    if Literal in types:
        return "choices" if list in types else "choice"
    if list in types:
        return "tools"
    return "boolean" if bool in types else "text" if str in types else "number"
