"""The model of the run that the calling code belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Literal

from langchain_core.language_models import BaseChatModel

from graphstep.compat.model_settings import model_type
from graphstep.errors import InputError, SecretsNeededError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.clients import build_model
from graphstep.models.providers.environment import Environment

OFFLINE_TYPE = "offline-rule-based"

KeySource = Literal["typed", "environment", ""]
"""Where a run's key came from. Blank if it has none."""


class RunModel:
    """A run's choice, which may be changed while the run is at rest."""

    def __init__(
        self, choice: ModelChoice | None, environment: Environment, *, key_source: KeySource = ""
    ) -> None:
        self._environment = environment
        self.budget = environment.budget
        self.choose(choice, key_source=key_source)

    def choose(self, choice: ModelChoice | None, *, key_source: KeySource = "") -> None:
        """`key_source` comes with a choice that is read from the database, where keys never go."""
        if choice and not choice.model:
            raise InputError("Name a model. Test connection lists those of the endpoint.")
        self.typed_key = choice.key if choice else ""
        self.key_source: KeySource = "typed" if self.typed_key else key_source
        self.choice = choice
        # The environment's key may be another account's, so it never stands in for a typed one.
        if choice and self.key_source != "typed":
            self.choice = with_key(choice, self._environment)
            self.key_source = "environment" if self.key else key_source
        self.lacks_key = bool(self.key_source) and not self.key
        self.stands_in = False
        """Whether it takes the place of the model that the run's source had, and so gets that
        one's recorded replies to the same messages and tools."""
        self._built: dict[str, BaseChatModel] = {}

    @property
    def key(self) -> str:
        return self.choice.key if self.choice else ""

    def check_key(self) -> None:
        if self.choice and self.lacks_key:
            raise SecretsNeededError(
                f"This run needs its key for {self.choice.place} again: keys are never stored."
            )

    def prepare(self) -> None:
        """Raise now, and not inside a node, if the model cannot be set up."""
        if self.choice:
            self.model()

    def name(self, *, cheap: bool) -> str:
        assert self.choice
        return (cheap and self.choice.cheap_model) or self.choice.model

    def model(self, *, cheap: bool = False) -> BaseChatModel:
        assert self.choice
        self.check_key()
        if (name := self.name(cheap=cheap)) not in self._built:
            self._built[name] = build_model(self.choice, name)
        return self._built[name]


def with_key(choice: ModelChoice, environment: Environment) -> ModelChoice:
    found = None if choice.key else environment.key_for(choice)
    try:
        return replace(choice, key=found[1]) if found else choice
    except InputError as error:
        raise InputError(f"{found and found[0]}: {error}") from None


_current: ContextVar[RunModel | None] = ContextVar("graphstep_model", default=None)


def current_model() -> RunModel | None:
    return _current.get()


def real_model() -> RunModel | None:
    """None outside a run, and in one that uses the offline model."""
    current = current_model()
    return current if current and current.choice else None


def is_paid(settings: Mapping[str, object]) -> bool:
    """Whether a model with these settings is a real one."""
    kind = model_type(settings)
    return kind != OFFLINE_TYPE and "fake" not in kind


@contextmanager
def using_model(model: RunModel) -> Iterator[None]:
    """A run or a fork that is made in this block keeps this model, in all its threads."""
    token = _current.set(model)
    try:
        yield
    finally:
        _current.reset(token)
