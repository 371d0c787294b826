"""The request of one model call: as it was stored, and with the objects that can send it again."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cached_property

from langchain_core.messages import BaseMessage, ChatMessage, messages_from_dict

from graphstep.common.secrets import HIDDEN
from graphstep.compat.model_settings import ModelSettings
from graphstep.engine.playground.callees import Callee, recall, remember
from graphstep.engine.playground.forking import CallSite
from graphstep.engine.playground.prompts import with_words, words_of
from graphstep.engine.replay.model_calls import ModelCall
from graphstep.engine.replay.requests import Requests
from graphstep.engine.run import Run
from graphstep.errors import RunStateError


class Request:
    def __init__(self, run: Run, number: int) -> None:
        self.run = run
        self.site = site = CallSite(run, number)
        if site.held:
            self.digests = [text.digest for text in site.held.texts]
            self.texts = [text.json for text in site.held.texts]
        else:
            resources = run.reader.resources
            self.digests = resources.value(site.event)["texts"]
            self.texts = resources.journal.texts(site.event.run_id, self.digests)

    @cached_property
    def shown(self) -> list[BaseMessage]:
        """Its messages as they were stored, without secrets."""
        return [_message(text) for text in self.texts[1:]]

    def live(self) -> tuple[Callee, list[BaseMessage]]:
        """The model and the very messages. Only if they are not at hand does the node run."""
        if held := self.site.held:
            return held.callee, list(held.sent)
        reader = self.run.reader
        with reader:
            callee = recall(reader.history, self.digests[0])
        if callee and self._digests_with(callee) == self.digests:
            return callee, self.shown
        call = self._made_again()
        with reader:
            remember(reader.history, self.digests[0], call.callee)
        # What differs now, such as the time of day, is sent as it was.
        digests = zip(self._digests_with(call.callee)[1:], self.digests[1:], strict=True)
        messages = zip(self.shown, call.sent, digests, strict=True)
        return call.callee, [
            seen if now == was else _restored(seen, made) for seen, made, (now, was) in messages
        ]

    def _digests_with(self, callee: Callee) -> list[str]:
        """Those of the stored messages. Where they are the recorded ones, nothing was lost."""
        settings = ModelSettings(callee.model, self.shown, callee.stop, callee.options)
        _, texts = Requests(self.run.reader.settings.secrets).describe(self.shown, settings)
        return [text.digest for text in texts]

    def _made_again(self) -> ModelCall:
        """Take the node up to the call, in a fork that is then dropped."""
        self.run.reader.check_ready()
        fork = self.site.fork()
        try:
            call = self.site.reach(fork)
        finally:
            fork.discard()
        if call is None or len(call.sent) != len(self.shown):
            raise not_reached(self.site)
        return call


def not_reached(site: CallSite) -> RunStateError:
    return RunStateError(
        f"`{site.event['name']}` no longer comes to this model call, perhaps since its code has"
        " changed. Start the graph again, and use the playground in that run."
    )


def _restored(seen: BaseMessage, made: BaseMessage) -> BaseMessage:
    """A stored message lacks something. If that is a secret, only its line is taken anew."""
    stored, fresh = (words_of(each).split("\n") for each in (seen, made))
    if len(stored) != len(fresh) or not isinstance(made.content, str):
        return made
    lines = (new if HIDDEN in old else old for old, new in zip(stored, fresh, strict=True))
    return with_words(made, "\n".join(lines))


def _message(text: str) -> BaseMessage:
    fields = json.loads(text)
    with suppress(ValueError, KeyError):
        return messages_from_dict([{"type": fields["type"], "data": fields}])[0]
    # It is of a class of the user's own.
    return ChatMessage(role=str(fields.get("type")), content=str(fields.get("content", "")))
