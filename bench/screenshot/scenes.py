"""Each file of docs/images, and the function that takes it."""

from __future__ import annotations

from collections.abc import Callable

from bench.screenshot import debugger, film, own_code, pages, room
from bench.screenshot.studio import Studio

SCENES: dict[str, Callable[[Studio], None]] = {
    "onion.gif": film.onion,
    "workbench.png": debugger.approval,
    "time-travel.png": debugger.edit,
    "compare.png": debugger.comparison,
    "trace.png": debugger.trace,
    "conversation.png": debugger.conversation,
    "lines.png": debugger.line,
    "playground.png": debugger.playground,
    "layers.png": debugger.layers,
    "checks.png": debugger.checks,
    "proof.png": debugger.proof,
    "lesson.png": debugger.lesson,
    "gallery.png": pages.gallery,
    "models.png": pages.models,
    "middleware.png": pages.lab,
    "orders.png": pages.orders,
    "builder.png": pages.builder,
    "experiments.png": pages.experiments,
    "tutorial-swallowed.png": own_code.swallowed,
    "tutorial-retried.png": own_code.retried,
    "watching.png": own_code.watching,
    "project.png": own_code.project,
    "threads.png": own_code.threads,
    "workshop.png": room.join,
    "presenting.png": room.follow,
}
