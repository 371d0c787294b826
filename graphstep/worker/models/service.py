"""The worker's half of `Models`."""

from __future__ import annotations

import json
import math
import time
from contextlib import suppress
from dataclasses import asdict, astuple, replace
from functools import lru_cache

from graphstep.analysis.costs import PRICE, cost_of, is_free, stored_prices
from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.errors import InputError, RunStateError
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

_TEST_SECONDS = 30
_MOST_OFFERED = 40
_KEPT_GRAPHS = 128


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
        prices = stored_prices(self._host.database)
        return Usage(
            tuple(_call_usage(number, *each, prices) for number, each in enumerate(calls, 1)),
            {call["model"]: prices.get(call["model"]) for call, _ in calls},
        )

    def set_price(self, model: str, price: Price | None) -> None:
        if price is None:
            self._documents.delete(PRICE, model)
        elif all(math.isfinite(each) and each >= 0 for each in astuple(price) if each is not None):
            self._documents.put(PRICE, model, json.dumps(asdict(price)))
        else:
            raise InputError("A price is a number from 0 up.")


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


def _call_usage(number: int, call: Event, step: int | None, prices: dict[str, Price]) -> CallUsage:
    read, written = call["tokens"]["input_tokens"], call["tokens"]["output_tokens"]
    origin = "failed" if call.get("error") else call["origin"]
    cost, is_unknown = cost_of(call, prices), not (read + written or is_free(call))
    return CallUsage(
        number,
        step,
        call["name"],
        call["model"],
        read,
        written,
        origin,
        cost,
        is_unknown,
        dict(call.get("token_parts", {})),
    )
