"""The runs that a worker holds open, each with its threads and its graph's resources."""

from __future__ import annotations

import contextvars
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from graphstep.common.secrets import scrubbed_logger
from graphstep.engine.run import Run
from graphstep.project.opener import Opener
from graphstep.worker.live_run import LiveRun

MAX_IDLE = 24

_log = scrubbed_logger(__name__)


@dataclass
class _Slot:
    live: LiveRun | None = None
    resources: ExitStack = field(default_factory=ExitStack)
    users: int = 0
    used: float = field(default_factory=time.monotonic)
    changing: threading.Lock = field(default_factory=threading.Lock)
    """This lock is held while the run is being opened or closed."""


class OpenRuns:
    """Opens a run when it is asked for. The longest unused of many idle runs are closed."""

    def __init__(self, opener: Opener, most_idle: int) -> None:
        self._opener = opener
        self._most_idle = most_idle
        self._lock = threading.Lock()
        self._slots: OrderedDict[str, _Slot] = OrderedDict()

    def add(self, start: Callable[[ExitStack], Run]) -> str:
        """Keep the run that `start` makes, and return its id."""
        with ExitStack() as resources:
            live = self._open(lambda: start(resources))
            with self._lock:
                self._slots[live.run.id] = _Slot(live, resources.pop_all())
        self._trim()
        return live.run.id

    @contextmanager
    def using(self, run_id: str) -> Iterator[LiveRun]:
        with self._slot(run_id) as slot:
            with slot.changing:
                if slot.live is None:
                    with ExitStack() as resources:
                        slot.live = self._open(lambda: self._opener.reopen(resources, run_id))
                        slot.resources = resources.pop_all()
                    self._trim()
                live = slot.live
            yield live

    def by_id(self) -> dict[str, LiveRun]:
        with self._lock:
            return {run_id: slot.live for run_id, slot in self._slots.items() if slot.live}

    def release(self, run_id: str, *, only_if_unused: bool = False) -> None:
        """Close a run. It stays in the database, and resumes from there."""
        with self._slot(run_id) as slot, slot.changing:
            if only_if_unused and (slot.users > 1 or (slot.live and not slot.live.is_idle)):
                return
            slot.live = None
            try:
                slot.resources.close()
            except Exception:
                _log.exception("Cleaning up after the run %s failed", run_id)

    def release_idle(self, seconds: float) -> None:
        """Close the runs that are at rest, and that nobody has asked for in so long."""
        before = time.monotonic() - seconds
        with self._lock:
            unused = [run_id for run_id, slot in self._slots.items() if slot.used < before]
        for run_id in unused:
            self.release(run_id, only_if_unused=True)

    def _open(self, open_run: Callable[[], Run]) -> LiveRun:
        """The context variables that a run's factory sets stay with that run."""

        def make() -> LiveRun:
            run = open_run()
            return LiveRun(run, self._opener.models.of(run.id))

        return contextvars.copy_context().run(make)

    @contextmanager
    def _slot(self, run_id: str) -> Iterator[_Slot]:
        with self._lock:
            slot = self._slots.setdefault(run_id, _Slot())
            self._slots.move_to_end(run_id)
            slot.users += 1
        try:
            yield slot
        finally:
            with self._lock:
                slot.users -= 1
                slot.used = time.monotonic()
                if not slot.users and slot.live is None:
                    del self._slots[run_id]

    def _trim(self) -> None:
        idle = [(run_id, live) for run_id, live in self.by_id().items() if live.is_idle]
        # A run that has ended loses nothing by being closed, so those go first.
        older = sorted(
            idle[:-1], key=lambda item: item[1].run.status not in ("finished", "stopped")
        )
        for run_id, _ in older[: max(0, len(idle) - self._most_idle)]:
            # A factory's clean-up may be slow, and no caller should wait for another run's.
            threading.Thread(
                target=self.release, args=(run_id,), kwargs={"only_if_unused": True}, daemon=True
            ).start()
