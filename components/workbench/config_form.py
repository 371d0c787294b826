"""The form for a run's config, whose `configurable` values are one level down."""

from __future__ import annotations

from components.workbench.forms import Form
from graphstep import views

_SECTION = "configurable"


class ConfigForm(Form):
    """A field called `configurable.user_id` stands for `{"configurable": {"user_id": …}}`."""

    def fill(self, value: views.Json, *, as_json: bool = False) -> None:
        flat = value
        if isinstance(value, dict) and isinstance(inner := value.get(_SECTION), dict):
            flat = {name: item for name, item in value.items() if name != _SECTION}
            flat |= {f"{_SECTION}.{name}": item for name, item in inner.items()}
        super().fill(flat, as_json=as_json)
        if self.as_json:
            super().fill(value or None, as_json=True)

    def value(self) -> views.Json:
        flat = super().value()
        if self.as_json:
            return flat
        config: dict[str, views.Json] = {}
        for name, item in flat.items():
            section, dot, key = name.partition(".")
            config[section] = {**config.get(section, {}), key: item} if dot else item
        return config or None
