"""Forms and their problems as a page sees them: plain, frozen data, free of pydantic."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from graphstep.views import Json

Widget: TypeAlias = Literal[
    "text", "code", "prose", "number", "boolean", "choice", "choices", "tool", "tools", "words"
]


@dataclass(frozen=True)
class Setting:
    """One entry of a typed form. Left blank, an `optional` one means None."""

    name: str
    label: str
    widget: Widget
    default: Json = None
    help: str = ""
    choices: tuple[str, ...] = ()
    optional: bool = False
    blank: str = ""
    """What leaving it blank means, such as "no limit"."""


@dataclass(frozen=True)
class Kind:
    """An entry of the catalogue."""

    id: str
    title: str
    group: str
    summary: str
    class_name: str
    settings: tuple[Setting, ...]
    fresh: tuple[Mapping[str, Json], ...]
    """The settings that a first, a second and any further layer of this kind begin with."""
    named_by: str = ""
    """The setting that tells layers of this kind apart, if a stack may have several."""
    gist: str = ""
    """A few words on a layer, with `{setting}` for a setting's value."""
    needs: str = ""
    """What it cannot do without, such as a certain provider."""
    risk: str = ""
    """Set if it reaches outside the agent. Then only the user can turn it on."""


@dataclass(frozen=True)
class Problem:
    """Why a stack is refused. `place` is a path into it, such as `layers.2.detector`."""

    place: str
    message: str
