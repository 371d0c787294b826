"""The worker's side of `Playground`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.messages import BaseMessage

from graphstep.engine.playground.prompts import PromptChange
from graphstep.engine.run import Run
from graphstep.engine.titles import fork_title
from graphstep.errors import GraphstepError, InputError, NotFoundError
from graphstep.features.playground import sending
from graphstep.features.playground.board import board, edit_in, reply_in, samples_of
from graphstep.features.playground.code_changes import code_changes
from graphstep.features.playground.editing import prompt_change
from graphstep.features.playground.requests import Request, not_reached
from graphstep.features.playground.views import Board, PromptInUse, Reply, RequestEdit
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.running import RunModel
from graphstep.views import RunView
from graphstep.worker.host import Host


class PlaygroundService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sending: list[str] = []

    @property
    def is_busy(self) -> bool:
        """A saved change must not restart the worker while a call is being paid for."""
        return bool(self._sending)

    def board(self, run_id: str, number: int) -> Board:
        with self._request(run_id, number) as request:
            return board(request, number)

    def send(
        self, run_id: str, number: int, edit: RequestEdit, model: ModelChoice | None = None
    ) -> Reply:
        self._sending.append(run_id)
        try:
            with self._request(run_id, number) as request:
                reader, other = request.run.reader, None
                if model:
                    chosen = RunModel(model, self._host.models.environment)
                    reader.settings.secrets.add([chosen.key])
                    other = chosen.model()
                else:
                    self._host.models.of(run_id).check_key()
                sample = sending.send(request, edit, other)
                return reply_in(sample, reader.resources.value(sample))
        finally:
            self._sending.remove(run_id)

    def go_on(self, run_id: str, number: int, reply: int) -> RunView:
        with self._request(run_id, number) as request:
            site, resources = request.site, request.run.reader.resources
            samples = [each for each in samples_of(request) if each.seq == reply]
            replies = resources.value(samples[0])["replies"] if samples else ()
            if not replies or not isinstance(message := replies[0], BaseMessage):
                raise NotFoundError("The playground has no such reply to this call.")
            request.run.reader.check_ready()
            fork_id = self._adopt(site.fork(), f"another reply at call {number}")
        try:
            with self._host.using(fork_id) as fork:
                if (call := site.reach(fork)) is None or call.hold is None:
                    raise not_reached(site)
                call.typed = message
                fork.step(call.hold.key)
        except GraphstepError:
            self._host.delete(fork_id)
            raise
        return self._host.run(fork_id)

    def use_prompt(self, run_id: str, number: int, variant: str) -> RunView:
        with self._request(run_id, number) as request:
            samples = [each for each in samples_of(request) if each["variant"] == variant]
            if not samples:
                raise NotFoundError("The playground has no such variant of this call.")
            edit = edit_in(request.run.reader.resources.value(samples[0]))
            if (change := prompt_change(request.shown, edit)) is None:
                raise InputError("This variant has the prompt that the run has already.")
            fork_id = self._adopt(request.site.fork(change), f"new prompt from call {number}")
        return self._host.run(fork_id)

    def prompts_in_use(self, run_id: str) -> tuple[PromptInUse, ...]:
        with self._host.using(run_id) as run:
            value = run.reader.resources.value
            return tuple(
                PromptInUse(event["name"], code_changes(PromptChange(**value(event))))
                for event in run.reader.history.prompts
            )

    def _adopt(self, fork: Run, what: str) -> str:
        card = self._host.adopt(fork).card
        self._host.rename(card.id, fork_title(card.title, what))
        return card.id

    @contextmanager
    def _request(self, run_id: str, number: int) -> Iterator[Request]:
        with self._host.using(run_id) as run:
            yield Request(run, number)
