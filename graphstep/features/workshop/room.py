"""All visitors of one worker: each has a `Host` while they are about, and none once they idle."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass

from graphstep.common.secrets import scrubbed_logger
from graphstep.compat.pii import before_pii_search
from graphstep.errors import GraphstepError
from graphstep.features.workshop import policy, settings
from graphstep.features.workshop.hiding import Hider
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.visitors import Visitor
from graphstep.models.providers.hints import FOR_VISITORS
from graphstep.models.providers.running import current_model
from graphstep.storage.values.thawing import Viewer
from graphstep.worker.host import Host
from graphstep.worker.services import Call
from graphstep.worker.wire import portable

MOST_PRESENT = 80
"""Past this many, those who have idled longest give up their memory early."""

_SWEEP_SECONDS = 5

_log = scrubbed_logger(__name__)


@dataclass
class _Seat:
    host: VisitorHost
    calls: int = 0
    used: float = 0.0


class Room:
    """The service of the teacher's `Host` through which every call of a visitor goes."""

    def __init__(self, teacher: Host) -> None:
        workshop = settings.workshop()
        assert workshop
        self._teacher = teacher
        self._workshop = workshop
        self._hider = Hider([teacher.project], teacher.models.environment, FOR_VISITORS)
        self._lock = threading.Lock()
        self._seats: OrderedDict[Visitor, _Seat] = OrderedDict()
        """The longest unused first."""
        _limit_searched_text(workshop.limits.pattern_text)
        threading.Thread(target=self._keep_tidy, name="graphstep-room", daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return any(host.at_work() for host in self.hosts())

    def hosts(self) -> list[VisitorHost]:
        with self._lock:
            return [seat.host for seat in self._seats.values()]

    def visit(self, visitor: Visitor, call: Call) -> object:
        """The one way in for a visitor's call, and the one way out for its result."""
        with self._lock:
            if (seat := self._seats.get(visitor)) is None:
                host = VisitorHost(self._teacher, visitor, self._workshop, self._hider)
                seat = self._seats[visitor] = _Seat(host)
            self._seats.move_to_end(visitor)
            seat.calls += 1
        try:
            return self._hider.value(policy.carry_out(seat.host, call))
        except BaseException as error:
            if not isinstance(error, GraphstepError):
                _log.exception("A visitor's call failed")  # for the teacher's eyes only
            raise self._hider.error(portable(error)) from None
        finally:
            with self._lock:
                seat.calls -= 1
                seat.used = time.monotonic()

    def _keep_tidy(self) -> None:
        idle = self._workshop.limits.idle_seconds
        while True:
            time.sleep(min(_SWEEP_SECONDS, idle / 2))
            self._tidy(time.monotonic() - idle)

    def _tidy(self, before: float) -> None:
        if leaving := self._leaving(before):
            for host in leaving:
                host.close()
            Viewer.forget()  # Its messages would outlast their runs, and pile up.
        for host in self.hosts():
            host.release_idle()

    def _leaving(self, before: float) -> list[VisitorHost]:
        with self._lock:
            seats = list(self._seats.items())
        gone = []
        for place, (visitor, seat) in enumerate(seats):
            used, crowded = seat.used, place < len(seats) - MOST_PRESENT
            if (crowded or used < before) and not seat.host.at_work():
                with self._lock:
                    if not seat.calls and seat.used == used:
                        gone.append(self._seats.pop(visitor).host)
        return gone


def _limit_searched_text(characters: int) -> None:
    """A regular expression holds the interpreter's lock, for a time that may grow quadratically."""

    def check(text: str) -> None:
        if len(text) > characters:
            raise ValueError(
                f"In this workshop, a PII layer searches messages of up to {characters:,}"
                " characters, and this one is longer."
            )

    # Only a visitor's model has a budget.
    before_pii_search(check, lambda: (model := current_model()) and model.budget)
