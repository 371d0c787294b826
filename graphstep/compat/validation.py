"""Validation with whichever pydantic 2 a project has."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from graphstep.compat.optional import takes

_VALIDATES_BY_NAME = takes(BaseModel.model_validate, "by_name")


def from_field_names(kind: type[BaseModel], fields: dict[str, Any]) -> BaseModel:
    """A model from its fields' own names, also where it is meant to be given their aliases."""
    if _VALIDATES_BY_NAME:
        return kind.model_validate(fields, by_name=True)
    aliases = {name: field.validation_alias for name, field in kind.model_fields.items()}
    return kind.model_validate(
        {
            alias if isinstance(alias := aliases.get(name), str) else name: value
            for name, value in fields.items()
        }
    )


def built_adapter(kind: Any, config: ConfigDict | None) -> TypeAdapter[Any]:
    """Raises for a type that cannot be resolved. Newer versions put that off until first use."""
    adapter: TypeAdapter[Any] = TypeAdapter(kind, config=config)
    if hasattr(adapter, "rebuild"):
        adapter.rebuild()
    return adapter
