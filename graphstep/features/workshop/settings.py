"""How a workshop is set up. The launcher puts that in a variable, for the app and its workers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from urllib.parse import urlsplit

from graphstep.common.sharing import Sharing, sharing
from graphstep.errors import InputError
from graphstep.models.providers.choice import ModelChoice

MEGABYTE = 1_000_000
SAMPLING = ("temperature", "top_p", "seed", "stop", "tool_choice")
"""The settings of a model that a visitor may change. None of them makes a call dearer."""


@dataclass(frozen=True)
class Limits:
    """What each visitor may use. Only `pattern_ways` holds for the teacher too."""

    steps: int = 2_000
    """The steps of one run, with those of the runs that it was forked from."""
    steps_a_second: int = 50
    """After a burst, a visitor's runs are slowed to about this, so that a loop leaves time over."""
    stored_mb: int = 100
    upload_mb: int = 2
    """A file, an input, an edit, a stack or a draft."""
    batch_runs: int = 200
    """Rows times repeats times variants, in one experiment."""
    explorer_runs: int = 120
    pattern_ways: int = 10
    """In how many ways a layer's regular expression may match one text."""
    pattern_text: int = 5_000
    """The characters of one message that a PII layer searches."""
    moving_runs: int = 2
    """Runs, experiments and explorations that are at work at once."""
    open_runs: int = 3
    """Paused runs that keep their threads. The others go on from the database."""
    idle_seconds: int = 300
    """After this long unused, a run gives up its threads, and a visitor their memory."""
    model_calls: int = 100
    """Calls of real models: the lent one, and those that the teacher's project makes itself."""
    room_model_calls: int = 5_000
    """Calls of real models by all visitors together, since a new browser is a new visitor."""

    @property
    def unpacked_bytes(self) -> int:
        """The most that a run file may unpack to. Everyone waits while it is stored."""
        return 10 * self.upload_mb * MEGABYTE

    @property
    def attachment_bytes(self) -> int:
        """What leaves an input within `upload_mb`, with the file in it as base64."""
        return 7 * self.upload_mb * MEGABYTE // 10

    def check_upload(self, size: int) -> None:
        if size > self.upload_mb * MEGABYTE:
            raise InputError(f"That is larger than this workshop's limit of {self.upload_mb} MB.")

    @classmethod
    def given(cls, texts: Sequence[str]) -> Limits:
        """The defaults, changed by texts such as `steps=500`."""
        names, changes = [each.name for each in fields(cls)], {}
        for text in texts:
            name, _, number = (part.strip() for part in text.partition("="))
            if (name := name.replace("-", "_")) not in names:
                raise InputError(f"There is no limit called {name!r}. Use {', '.join(names)}.")
            if not number.isdecimal() or len(number) > 9 or not int(number):
                raise InputError(f"Give that limit a whole number from 1 up, as in {name}=50.")
            changes[name] = int(number)
        return cls(**changes)


@dataclass(frozen=True)
class Workshop:
    """A workshop's settings. The codes and a lent model's key are secret, and are not here."""

    url: str
    """Where visitors find it, with no `/` at the end."""
    limits: Limits = field(default_factory=Limits)
    lent: ModelChoice | None = None

    @property
    def base_path(self) -> str:
        return urlsplit(self.url).path

    def announce(self) -> None:
        """Make it that of this process, and of the workers that it starts."""
        Sharing(self.limits.pattern_ways, json.dumps(asdict(self))).announce()


def workshop() -> Workshop | None:
    """The workshop that this process serves, or None outside workshop mode."""
    shared = sharing()
    return _read(shared.details) if shared else None


@lru_cache(1)
def _read(text: str) -> Workshop:
    given = json.loads(text)
    lent = given["lent"] and ModelChoice(**given["lent"])
    return Workshop(given["url"], Limits(**given["limits"]), lent)
