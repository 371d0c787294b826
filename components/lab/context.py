"""The context that the lab's scenarios run with."""

from __future__ import annotations

from dataclasses import dataclass, field

from components.workbench.forms import Form
from graphstep import views
from graphstep.common.phrases import listed
from graphstep.errors import InputError


@dataclass
class ScenarioContext:
    _form: Form = field(default_factory=lambda: Form("scenario"))
    last_run: views.Example | None = None
    """The context and config that the workbench was last given."""

    def form(self, graph: views.GraphView) -> Form:
        if tuple(self._form.fields) != graph.context_fields:
            self._form = Form("scenario", graph.context_fields)
        return self._form

    def is_missing(self, graph: views.GraphView) -> bool:
        """Whether the graph declares a context, of which nothing is known."""
        known = self._known(graph)
        is_typed = any(self.form(graph).texts.values())
        return bool(graph.context_fields) and not (is_typed or any(e.context for e in known))

    def settings(
        self, graph: views.GraphView, own: views.Json = None, config: views.Json = None
    ) -> tuple[views.Json, views.Json]:
        """A scenario's context and config: what is typed, or its own, or else the last known."""
        form = self.form(graph)
        typed = form.value()
        if form.errors:
            raise InputError("Mend the marked field of the context first.")
        known = self._known(graph)
        context = own or next((each.context for each in known if each.context), None)
        context = {**(context or {}), **typed} if isinstance(typed, dict) else typed or context
        config = config or next((each.config for each in known if each.config), None)
        given = [*(context if isinstance(context, dict) else ()), *_configurable(config)]
        needed = [each.name for each in graph.context_fields if each.required]
        if missing := [name for name in needed if name not in given]:
            raise InputError(f"This agent reads a context. Fill in {listed(missing)} first.")
        return context or None, config

    def _known(self, graph: views.GraphView) -> list[views.Example]:
        return [*filter(None, [self.last_run]), *graph.card.examples[:1]]


def _configurable(config: views.Json) -> list[str]:
    return list(config.get("configurable") or ()) if isinstance(config, dict) else []
