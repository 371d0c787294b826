"""The model of each run: its settings are kept in the database, and its key in memory."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, replace

from graphstep.compat.graphs import AnyGraph
from graphstep.engine.run import Run
from graphstep.errors import InputError, NotFoundError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import KeySource, RunModel
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.structure.reach import reach_all

KEY_NAME = "the model's key"
"""The name under which `RunView.secrets_needed` asks for a model's key."""

_KIND = "model of a run"


class RunModels:
    def __init__(self, database: Database, environment: Environment) -> None:
        self.environment = environment
        self.typed_keys: dict[str, tuple[str, str]] = {}
        """Each run's endpoint and key. Those of the environment are looked up afresh."""
        self._documents = Documents(database)
        self._open: dict[str, RunModel] = {}

    def of(self, run_id: str) -> RunModel:
        """The model of a run that is open."""
        return self._open[run_id]

    def stored(self, run_id: str) -> RunModel:
        with suppress(NotFoundError):
            fields = json.loads(self._documents.get(_KIND, run_id))
            had_key, typed = fields.pop("had_key"), fields.pop("key_was_typed", False)
            source: KeySource = "typed" if typed else "environment" if had_key else ""
            choice = ModelChoice(**fields)
            endpoint, key = self.typed_keys.get(run_id, ("", ""))
            choice = replace(choice, key=key if endpoint == choice.endpoint else "")
            return RunModel(choice, self.environment, key_source=source)
        return RunModel(None, self.environment)

    def attach(self, run: Run, model: RunModel) -> None:
        """Note an open run's model, and keep every key out of what the run stores."""
        self._open[run.id] = model
        run.reader.settings.secrets.add([model.key, *self.environment.secrets()])

    def detach(self, run_id: str) -> None:
        self._open.pop(run_id, None)

    def store(self, run_id: str, model: RunModel) -> None:
        if model.choice is None:
            return
        fields = asdict(model.choice)
        fields |= {"had_key": bool(model.key_source), "key_was_typed": model.key_source == "typed"}
        del fields["key"]
        self._documents.put(_KIND, run_id, json.dumps(fields))
        if model.typed_key:
            self.typed_keys[run_id] = (model.choice.endpoint, model.typed_key)

    def switch(self, run: Run, choice: ModelChoice | None) -> None:
        model = self.of(run.id)
        RunModel(choice, self.environment).prepare()
        model.choose(choice)
        self.forget(run.id)
        self.store(run.id, model)
        self.attach(run, model)
        run.touch()

    def supply_key(self, run: Run, key: str) -> None:
        if not key.strip():
            raise InputError(f"Type {KEY_NAME}.")
        if choice := self.of(run.id).choice:
            self.switch(run, replace(choice, key=key))

    def forget(self, run_id: str) -> None:
        self.typed_keys.pop(run_id, None)
        self._documents.delete(_KIND, run_id)


def follows_choice(graph: AnyGraph) -> bool:
    """Whether a graph can be seen to use `chat_model()`, and not only models of its own."""
    from graphstep.models.following import FollowingModel  # A reload should not wait for this.

    return any(isinstance(thing, FollowingModel) for thing in reach_all(graph))
