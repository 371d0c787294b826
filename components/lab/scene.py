"""What the browser is sent: HTML for each part of the lab."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from components.graph_picker import Choice, choices
from components.lab import before_after, explorer
from components.lab.actions import check_key
from components.lab.adjuster import FAULT_CHOICES
from components.lab.before_after import Side
from components.lab.composer import Composer, catalogue, stacks
from components.lab.state import Lab
from components.markup import render
from components.onion import hook_table, onion
from components.screen.mount import Scene, url_of
from graphstep.common.findings import Check
from graphstep.common.phrases import counted
from graphstep.errors import GraphstepError
from graphstep.features.codegen.files import STACK
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.views import Kind
from graphstep.features.workshop.settings import workshop
from graphstep.project.project import gallery
from graphstep.views import GraphCard

BENCH = "lab-workbench"
"""The key of the workbench beside the scene."""


@dataclass(frozen=True)
class LayerRow:
    """A layer in the list. Only a stack's has a kind and settings."""

    key: str
    name: str
    on: bool = True
    kind: Kind | None = None
    settings: Mapping[str, Any] | None = None
    hooks: tuple[str, ...] = ()

    @property
    def gist(self) -> str:
        """The settings that tell the most, in a few words, or with none to show, the hooks."""
        if not (self.kind and self.settings):
            return self.hooks[0] if len(self.hooks) == 1 else counted(len(self.hooks), "hook")
        given = {name: value for name, value in self.settings.items() if value is not None}
        words = {name: ", ".join(v) if isinstance(v, list) else v for name, v in given.items()}
        try:
            return self.kind.gist.format_map(words)
        except KeyError:  # it speaks of a setting that is left blank
            return ""


def scene(lab: Lab) -> Scene:
    result = lab.explorer.result
    checks = _checks(lab)
    shared = {
        "lab": lab,
        "subject": lab.subject,
        "reading": lab.subject.reading,
        "composer": lab.composer,
    }
    sides = _sides(lab)
    is_running = any(side.is_busy for side in sides)
    data: dict[str, object] = {
        "bench": BENCH,
        "view": lab.view,
        "busy": is_running or (lab.explorer.busy and lab.view == "orders"),
        "version": (result.done if result else 0) + sum(side.run.snapshots for side in sides),
        "download": lab.download,
    }
    menus = _menus(lab, url_of("middleware"))
    parts = {
        "bar": render("lab/bar", **shared),
        "menus": render("lab/menus", most_bytes=STACK.most_bytes, **menus, **shared),
        "rail": _rail(lab, checks, shared),
        "checks": render("lab/checks", checks=checks, check_key=check_key, **shared),
        "main": _comparison(sides, shared) if sides else _main(lab, shared),
        "message": render("lab/message", **shared),
    }
    return Scene(parts, data)


def _checks(lab: Lab) -> tuple[Check, ...] | None:
    try:
        return lab.subject.reading.checks()
    except GraphstepError as error:
        lab.refuse(lab.error or error)
        return None


def _menus(lab: Lab, page_url: str) -> dict[str, object]:
    share = share_error = ""
    if lab.composer:
        try:
            lab.composer.require_valid()
            share = f"{page_url}?stack={STACK.to_link(lab.composer.composed.stack)}"
        except GraphstepError as error:
            share_error = str(error)
    return {
        "presets": PRESETS,
        "saved": stacks().saved(),
        "own": [each for each in choices() if each.project.key != "gallery"],
        "gallery": _gallery_agents(),
        "share": share,
        "share_error": share_error,
    }


@cache
def _gallery_agents() -> list[Choice]:
    """The graphs whose file gives an agent middleware. Loading all to be sure would be slow."""
    project = gallery()

    def has_layers(card: GraphCard) -> bool:
        file = project.manifest.root / project.target(card.id).rpartition(":")[0]
        return bool(re.search("middleware=|create_deep_agent", file.read_text(encoding="utf-8")))

    return [Choice(project, card) for card in project.cards if has_layers(card)]


def _rail(lab: Lab, checks: tuple[Check, ...] | None, shared: Mapping[str, object]) -> str:
    agent = lab.subject.reading.agent
    layers = {layer.name: layer for layer in agent.layers} if agent else {}
    findings = (check for check in checks or () if check.severity == "finding")
    own_rows = [LayerRow(name, name, hooks=layer.hooks) for name, layer in layers.items()]
    return render(
        "lab/rail",
        rows=_rows(lab.composer) if lab.composer else own_rows,
        layers=layers,
        blamed={name for check in findings for name in check.involves},
        catalogue=catalogue(),
        fault_choices=FAULT_CHOICES,
        runs=_real_runs(lab),
        in_workshop=workshop() is not None,
        **shared,
    )


def _rows(composer: Composer) -> list[LayerRow]:
    rows = []
    for key, layer in composer.keyed.layers.items():
        kind = composer.kind(key)
        label = layer.get(kind.named_by)
        name = f"{kind.class_name}[{label}]" if label else kind.class_name
        rows.append(LayerRow(key, name, layer["on"], kind, layer))
    return rows


def _real_runs(lab: Lab) -> int:
    """How many runs with real models and tools it takes to run the last scenario again."""
    with suppress(GraphstepError):  # The click will say what is wrong.
        if lab.baseline and lab.subject.reading.estimate().real:
            return before_after.runs_needed(lab.subject, lab.baseline)
    return 0


def _sides(lab: Lab) -> list[Side]:
    try:
        if lab.before_after and lab.view == "compare":
            return lab.before_after.sides(lab.subject)
    except GraphstepError as error:
        lab.refuse(error)
    if lab.view == "compare":
        lab.before_after, lab.view = None, "hooks"
    return []


def _comparison(sides: list[Side], shared: Mapping[str, object]) -> str:
    rows = list(before_after.rows(*(side.passages for side in sides)))
    busy = any(side.is_busy for side in sides)
    return render("lab/compare", sides=sides, rows=rows, busy=busy, **shared)


def _main(lab: Lab, shared: Mapping[str, object]) -> str:
    if lab.view == "run":
        return ""
    if lab.subject.reading.agent is None:
        return render("empty", text="This graph has no agent that create_agent made.")
    extras = {
        "enumerate": enumerate,
        "onion": onion,
        "hook_table": hook_table,
        "faults": explorer.FAULTS,
        "answers": explorer.ANSWERS,
    }
    try:
        return render(f"lab/{lab.view}", **extras, **shared)
    except GraphstepError as error:
        return render("error", message=str(error), details=error.details)
