"""Sending a variant of a request, and keeping the reply with the run."""

from __future__ import annotations

import asyncio
import time
from dataclasses import asdict, astuple

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from graphstep.analysis.request_changes import request_changes, said_in
from graphstep.compat.model_settings import ModelSettings
from graphstep.engine.event_loop import shared_loop
from graphstep.engine.failures import summary
from graphstep.engine.playground.callees import Callee
from graphstep.engine.replay.model_calls import tokens_of
from graphstep.engine.replay.requests import Requests
from graphstep.errors import InputError
from graphstep.features.playground.editing import edited_callee, edited_messages
from graphstep.features.playground.requests import Request
from graphstep.features.playground.views import RequestEdit
from graphstep.models.providers.billing import Bill, charge_call
from graphstep.models.providers.usage import token_parts
from graphstep.storage.events import Sample
from graphstep.storage.journal import Event


def send(request: Request, edit: RequestEdit, other: BaseChatModel | None) -> Event[Sample]:
    """A model's error is kept as its reply is. A bad edit raises, and sends nothing."""
    run, event = request.run, request.site.event
    secrets = run.reader.settings.secrets
    callee, real = request.live()
    messages = edited_messages(real, request.shown, edit)
    callee = edited_callee(callee, edit, other)
    settings = ModelSettings(callee.model, messages, callee.stop, callee.options)
    variant, texts = Requests(secrets).describe(messages, settings)
    sides = request.texts, [text.json for text in texts]
    changes = request_changes(
        [side[0] for side in sides], [list(map(said_in, side[1:])) for side in sides]
    )
    try:
        bill = charge_call(settings)
    except RuntimeError as refusal:
        raise InputError(str(refusal)) from None
    began, replies, failure = time.monotonic(), [], ""
    try:
        replies.append(run.reader.context_at(event).run(_ask, bill, callee, messages))
    except Exception as error:
        bill.settle(error)
        failure = summary(error, secrets.scrub)
    data: Sample = {
        "request": event["request"],
        "variant": variant,
        "origin": "model",
        "model": settings.name,
        "seconds": round(time.monotonic() - began, 6),
        "tokens": tokens_of(replies),
        "token_parts": token_parts(replies),
    }
    if failure:
        data["error"] = failure
    value = {"edit": asdict(edit), "changes": [astuple(each) for each in changes]}
    return run.add_event("sample", data, secrets.scrub_data(value) | {"replies": replies})


def _ask(bill: Bill, callee: Callee, messages: list[BaseMessage]) -> BaseMessage:
    bill.take_retries()
    model, loop = callee.model, callee.loop
    if loop is None:
        return model.invoke(messages, stop=callee.stop, **callee.options)
    asking = model.ainvoke(messages, stop=callee.stop, **callee.options)
    loop = loop if loop.is_running() else shared_loop()
    return asyncio.run_coroutine_threadsafe(asking, loop).result()
