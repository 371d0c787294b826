"""The worker's half of `Models`."""

from __future__ import annotations

import json
import math
import re
import time
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache

from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.errors import InputError, NotFoundError, RunStateError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.clients import build_model, key_hidden, offered_models
from graphstep.models.providers.hints import model_hint
from graphstep.models.providers.running import with_key
from graphstep.project.run_models import follows_choice
from graphstep.storage.documents import Documents
from graphstep.storage.journal import Event
from graphstep.views import RunView
from graphstep.worker.host import Host
from graphstep.worker.models.api import OFFLINE, CallUsage, Connection, ModelsInUse, Price, Usage
from graphstep.worker.models.graph_models import models_of

_PRICE = "price"
_TEST_SECONDS = 30
_MOST_OFFERED = 40
_KEPT_GRAPHS = 128
# How a call's error reads if it was refused with an HTTP status, or was never sent.
_NEVER_BEGUN = re.compile(r"Error code: [45]\d\d|a simulated fault|^NoCallsLeft")


class ModelService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._documents = Documents(host.database)
        self._models_of = lru_cache(_KEPT_GRAPHS)(self._read_models)

    def test(self, choice: ModelChoice) -> Connection:
        choice = with_key(choice, self._host.models.environment)
        choice = replace(choice, retries=0, timeout=min(choice.timeout, _TEST_SECONDS))
        names = dict.fromkeys(filter(None, (choice.model, choice.cheap_model)))
        models = {name: build_model(choice, name) for name in names}
        answers = []
        try:
            with key_hidden(choice.key):
                if not choice.model:
                    return Connection(False, "Name one of its models.", "", _offered(choice))
                for name, model in models.items():
                    began = time.monotonic()
                    model.invoke("Reply with one word: ready")
                    answers.append(f"`{name}` answered in {time.monotonic() - began:.1f} s.")
        except InputError:
            raise
        except Exception as error:
            offered: tuple[str, ...] = ()
            if getattr(error, "status_code", None) in (400, 404):
                with suppress(Exception):
                    offered = _offered(choice)
            text = model_hint(error) or f"{choice.place} did not answer as a chat model does."
            return Connection(False, text, summary(error), offered)
        return Connection(True, " ".join(answers))

    def in_use(self, graph_ids: tuple[str, ...], run_id: str | None) -> ModelsInUse:
        found = list(map(self._models_of, graph_ids))
        in_use = ModelsInUse(
            any(each.follows_choice for each in found),
            tuple(dict.fromkeys(name for each in found for name in each.own)),
            any(each.makes_more for each in found),
        )
        if run_id is None:
            return in_use
        choice = self._host.models.stored(run_id).choice
        in_use = replace(in_use, of_run=choice.model if choice else OFFLINE)
        if not in_use.has_own:
            return in_use
        picked = (choice.model, choice.cheap_model) if choice and in_use.follows_choice else ()
        with self._host.using(run_id) as run, run.reader:
            called = dict.fromkeys(call["model"] for call in run.reader.history.model_calls)
        own = (name for name in called if name not in picked and not name.startswith(OFFLINE))
        return replace(in_use, own=tuple(own) or in_use.own)

    def _read_models(self, graph_id: str) -> ModelsInUse:
        """A user's graph may reach a model by ways that its code does not show."""
        found = models_of(self._host.compiled(graph_id))
        is_unknown = self._host.project.key != "gallery" and not (found.follows_choice or found.own)
        return replace(found, makes_more=True) if is_unknown else found

    def of_run(self, run_id: str) -> ModelChoice | None:
        choice = self._host.models.stored(run_id).choice
        return choice and replace(choice, key="")

    def spare_key(self, run_id: str) -> str:
        models = self._host.models
        with self._host.using(run_id):
            model = models.of(run_id)
        found = model.choice and model.lacks_key and models.environment.key_for(model.choice)
        return found[0] if found else ""

    def can_switch(self, run_id: str, choice: ModelChoice | None) -> bool:
        models = self._host.models
        with self._host.using(run_id) as run:
            wanted = choice and with_key(choice, models.environment)
            return wanted != models.of(run_id).choice and follows_choice(run.reader.resources.graph)

    def switch(self, run_id: str, choice: ModelChoice | None) -> RunView:
        with self._host.using(run_id) as run:
            if run.status == "running":
                raise RunStateError("Pause the run before changing its model.")
            self._host.models.switch(run, choice)
        return self._host.run(run_id)

    def usage(self, run_id: str) -> Usage:
        with self._host.using(run_id) as run, run.reader:
            calls = _with_steps(run.reader.history)
        prices = {name: self._price(name) for name in dict.fromkeys(c["model"] for c, _ in calls)}
        return Usage(
            tuple(
                _call_usage(number, call, step, prices[call["model"]])
                for number, (call, step) in enumerate(calls, 1)
            ),
            prices,
        )

    def set_price(self, model: str, price: Price | None) -> None:
        if price is None:
            self._documents.delete(_PRICE, model)
        elif all(math.isfinite(each) and each >= 0 for each in (price.input, price.output)):
            self._documents.put(_PRICE, model, json.dumps(asdict(price)))
        else:
            raise InputError("A price is a number from 0 up.")

    def _price(self, model: str) -> Price | None:
        with suppress(NotFoundError):
            return Price(**json.loads(self._documents.get(_PRICE, model)))
        return None


def _offered(choice: ModelChoice) -> tuple[str, ...]:
    return tuple(offered_models(choice)[:_MOST_OFFERED])


def _with_steps(history: History) -> list[tuple[Event, int | None]]:
    """Each model call with its step, which is the next that the same task ends."""
    following: dict[str, int] = {}
    calls = []
    for event in reversed(history.events):
        if event.kind == "step":
            following[event["key"]] = event.seq
        elif event.kind == "model":
            calls.append((event, following.get(event["key"])))
    return calls[::-1]


def _call_usage(number: int, call: Event, step: int | None, price: Price | None) -> CallUsage:
    read, written = call["tokens"]["input_tokens"], call["tokens"]["output_tokens"]
    origin = "failed" if call.get("error") else call["origin"]
    usage = CallUsage(number, step, call["name"], call["model"], read, written, origin, None)
    if call["origin"] != "model" or _NEVER_BEGUN.search(call.get("error", "")):
        return replace(usage, cost=0.0)
    if not read + written:  # No request has none.
        return replace(usage, is_unknown=True)
    if price is None:
        return usage
    return replace(usage, cost=(read * price.input + written * price.output) / 1e6)
