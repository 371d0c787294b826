"""What the playground's screen may ask of a worker: `workspace.service(Playground)`."""

from __future__ import annotations

from typing import Protocol

from graphstep.features.playground.views import Board, PromptInUse, Reply, RequestEdit
from graphstep.models.providers.choice import ModelChoice
from graphstep.views import RunView
from graphstep.worker.services import call, served_by


@served_by("graphstep.features.playground.service:PlaygroundService")
class Playground(Protocol):
    """`number` is that of a run's model call, from 1, or of the one that it is paused at."""

    @call(repeatable=True, who="guest")
    def board(self, run_id: str, number: int) -> Board:
        """The request, and the variants that were sent of it."""

    @call(who="guest", starts_work=True, imports=True)
    def send(
        self, run_id: str, number: int, edit: RequestEdit, model: ModelChoice | None = None
    ) -> Reply:
        """Make one call, to the request's own model or to another, and keep it with the run."""

    @call(who="guest", starts_work=True)
    def go_on(self, run_id: str, number: int, reply: int) -> RunView:
        """A fork in which the call has got one of the playground's replies. It calls no model."""

    @call(who="guest")
    def use_prompt(self, run_id: str, number: int, variant: str) -> RunView:
        """A fork, paused before the call, in which that node has a variant's prompt from now on."""

    @call(repeatable=True, who="guest")
    def prompts_in_use(self, run_id: str) -> tuple[PromptInUse, ...]:
        """The prompts that such a fork has, each with the change to make in the code."""
