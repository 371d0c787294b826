"""What a screen may ask about real models, and about what a run's calls have used."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

from graphstep.analysis.costs import Price as Price
from graphstep.models.providers.choice import ModelChoice
from graphstep.views import RunView
from graphstep.worker.services import call, served_by

OFFLINE = "offline"
"""What screens call the offline model."""


@dataclass(frozen=True)
class ModelsInUse:
    """The models of some graphs, as far as their code and the open run show."""

    follows_choice: bool = False
    """Whether the graphs call `chat_model()`, and so get the model that was picked for a run."""
    own: tuple[str, ...] = ()
    """The names of the models that their own code makes."""
    makes_more: bool = False
    """Whether their code may make models as it runs, whose names cannot be known before."""
    of_run: str = ""
    """The name of the model that was picked for the open run."""

    @property
    def has_own(self) -> bool:
        return bool(self.own) or self.makes_more


@dataclass(frozen=True)
class Connection:
    """The outcome of one short request to each of a choice's models."""

    works: bool
    text: str
    details: str = ""
    """The provider's own words."""
    offered: tuple[str, ...] = ()
    """The models that the endpoint lists, if none was named or it did not know the name."""


@dataclass(frozen=True)
class CallUsage:
    number: int
    """The call's number in its run, as `ModelCall.number` has it."""
    step: int | None
    """The `Step.id` of the task that made it, once that has ended."""
    node: str
    model: str
    input_tokens: int
    output_tokens: int
    origin: str
    """`model` or `failed`, or else `replayed` or `typed`, which cost nothing."""
    cost: float | None
    """The cost is None while the model has no price, and if the tokens are unknown."""
    is_unknown: bool = False
    """Whether a provider may have worked on it, and reported no tokens."""
    token_parts: dict[str, int] = field(default_factory=dict)
    """Those of its tokens that are `cached`, `cache_written` or `reasoning`."""


@dataclass(frozen=True)
class Usage:
    calls: tuple[CallUsage, ...]
    prices: dict[str, Price | None]
    """The price of each model that was called, by its name."""


@served_by("graphstep.worker.models.service:ModelService")
class Models(Protocol):
    def test(self, choice: ModelChoice) -> Connection:
        """Ask for a word, with no retries."""

    @call(repeatable=True, who="guest")
    def in_use(self, graph_ids: tuple[str, ...], run_id: str | None) -> ModelsInUse:
        """What these graphs would call, and what a run of theirs has called."""

    @call(repeatable=True, who="guest")
    def of_run(self, run_id: str) -> ModelChoice | None:
        """A run's model, without its key. None if it is offline."""

    @call(repeatable=True)
    def spare_key(self, run_id: str) -> str:
        """The variable with a key for a run's endpoint, if the run has lost its typed one."""

    @call(repeatable=True, who="guest")
    def can_switch(self, run_id: str, choice: ModelChoice | None) -> bool:
        """Whether the run's graph uses `chat_model()`, and the choice is not its own already."""

    @call(who="guest")
    def switch(self, run_id: str, choice: ModelChoice | None) -> RunView:
        """Give a run another model, or other settings, for the calls that it has yet to make."""

    @call(repeatable=True, who="guest")
    def usage(self, run_id: str) -> Usage:
        """Every model call of a run, those before a fork included."""

    @call(who="guest")
    def set_price(self, model: str, price: Price | None) -> None:
        """Set a model's price for every run in the database. None forgets it."""
