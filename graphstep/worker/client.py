"""A project's `Workspace` in the app: it passes calls to a worker, and keeps one alive."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from graphstep import views
from graphstep.common.sharing import is_shared
from graphstep.errors import GraphstepError, WorkerError
from graphstep.project.environment import in_full
from graphstep.project.project import Project
from graphstep.project.register import stored_key
from graphstep.storage.database import Database
from graphstep.storage.runs import Runs
from graphstep.worker.api import Command, Freshness, Supervision, Workspace
from graphstep.worker.freezing import FROZEN, FrozenError, Pulse
from graphstep.worker.process import WorkerProcess
from graphstep.worker.reloading import Reloader
from graphstep.worker.services import Call
from graphstep.worker.transport import Ended
from graphstep.worker.wire import STOP_SECONDS

_SILENCE_SECONDS = 0.75
# Importing a large compiled library silences the worker too.
_LOADING_SECONDS = 5
_FROZEN_SECONDS = 1.25
_UNEXPLAINED_SECONDS = 10
"""How long a silence is allowed while no run moves: it is then most likely an import."""
_REMEMBERED_VIEWS = 256

_RESTARTED = (
    "This run was paused, because its worker was restarted to end a stopped run's node."
    " It goes on from its last completed step."
)


def connect(project: Project, db: str | Path) -> Client:
    """Start a worker for the project, and return at once. Close the result when done."""
    return Client(project, in_full(db))


class Client(Workspace):
    """The `Workspace` of a worker process. Any number of threads may call it at once."""

    def __init__(self, project: Project, db: str | Path) -> None:
        self._reloader = Reloader(project, self._is_busy, self._start_afresh)
        self._db = db
        self._lock = threading.RLock()
        self._freeing = threading.Lock()
        self._closed = False
        self._is_shared = is_shared()
        """On a shared worker Stop abandons a busy node: a restart would hit everyone's runs."""
        self._seen: dict[str, views.RunView] = {}
        self._graphs: dict[str, views.GraphView] = {}
        self._notices: dict[str, str] = {}
        self._secrets: views.Json = None
        self._worker = WorkerProcess(project, db, self._reloader.sources)
        self._pulse = Pulse(self._worker)

    @property
    def project(self) -> Project:
        """The project as it was last reloaded."""
        return self._reloader.project

    @property
    def revision(self) -> int:
        return self._reloader.revision

    @property
    def has_opened_a_graph(self) -> bool:
        """Until it has, the worker may still be importing. Asking never waits."""
        return bool(self._graphs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker. Its runs stay in the database."""
        with self._lock:
            self._closed = True
        self._worker.dismiss()

    def reload(self, *, force: bool = False) -> Freshness:
        return self._reloader.reload(force=force)

    def graph(self, graph_id: str) -> views.GraphView:
        try:
            view = super().graph(graph_id)
        except FrozenError:
            # A page that is loaded anew needs its graph, to offer Stop.
            if known := self._graphs.get(graph_id):
                return known
            raise
        with self._lock:
            _remember(self._graphs, graph_id, view)
        return view

    def runs(self) -> tuple[views.RunCard, ...]:
        """From the database itself, while the worker is starting, frozen or cannot start."""
        with self._lock:
            self._replace_if_ended()
        cards = None if self.is_frozen() else self._ask_briefly(Workspace.runs, otherwise=None)
        if cards is not None:
            return tuple(cards)
        with closing(Database(self._db)) as database:
            cards = Runs(database).cards(stored_key(self.project, database))
        busy = self.busy_runs()
        return tuple(replace(card, status="running") if card.id in busy else card for card in cards)

    def is_frozen(self) -> bool:
        """Whether the worker's code lets it answer nothing. Asking never waits."""
        if self._freeing.locked():  # Pages that follow this should next see the outcome.
            return True
        if not self._can_freeze():
            return False
        pulse = self._pulse
        pulse.ping()
        return self._is_too_silent(pulse)

    def unfreeze(self) -> None:
        """Stop the run that has frozen the worker. If it is not known which, all are paused."""
        worker, busy = self._worker, self.busy_runs()
        if not self.is_frozen() or not self._freeing.acquire(blocking=False):
            return
        try:
            if len(busy) == 1:
                self.stop(busy[0])
            else:
                self._restart(worker, culprit="")
        finally:
            self._freeing.release()

    def command(self, run_id: str, command: Command, *, wait: float = 0.2) -> views.RunView:
        with self._lock:
            self._replace_if_ended()
            self._notices.pop(run_id, None)
            if before := self._seen.get(run_id):
                self._seen[run_id] = replace(before, card=replace(before.card, status="running"))
        try:
            return super().command(run_id, command, wait=wait)
        except GraphstepError:
            with self._lock:
                # The error has told of a crash, or the command was refused and nothing runs.
                self._replace_if_ended()
                self._notices.pop(run_id, None)
                if before and run_id in self._seen:
                    self._seen[run_id] = before
            raise

    def stop(self, run_id: str) -> views.RunView:
        return self._note(self._end(Call.to(Workspace.stop, run_id)))

    def delete(self, run_id: str) -> None:
        self._end(Call.to(Workspace.delete, run_id))

    # Calls

    def send(self, call: Call) -> Any:
        try:
            result = self.deliver(call)
        except FrozenError:
            # A command stays in line. Meanwhile the page must go on, to offer Stop.
            last = self._seen.get(call.arguments.get("run_id", ""))
            if last is None or call.rules.if_frozen == "fail":
                raise
            return self._frozen_view(last)
        return self._note(result) if isinstance(result, views.RunView) else result

    def _frozen_view(self, last: views.RunView) -> views.RunView:
        """A moving run may have gone far since its last view. The database knows its steps."""
        view = replace(last, version=last.version + 1, notices=(*last.notices, FROZEN))
        if last.card.status != "running":
            return view
        with closing(Database(self._db)) as database:
            steps = Runs(database).card(last.card.id).steps
        if steps == last.card.steps and last.running:
            return view
        return replace(view, card=replace(last.card, steps=steps), waiting=(), running=())

    def _note(self, view: views.RunView) -> views.RunView:
        """Remember a run's latest view, and add what the worker cannot know of it."""
        with self._lock:
            _remember(self._seen, view.card.id, view)
            notice = self._notices.get(view.card.id)
        return replace(view, notices=(notice, *view.notices)) if notice else view

    def deliver(self, call: Call) -> Any:
        """Make a call, on a new worker if need be, and remember nothing of its result."""
        may_import = call.rules.imports or call.service
        wait = _LOADING_SECONDS if may_import else call.arguments.get("wait", 0)
        crashes = 0
        while True:
            with self._lock:
                self._replace_if_ended()
                worker, pulse = self._worker, self._pulse
            if call.rules.if_frozen != "queue" and self._is_too_silent(pulse):
                raise FrozenError
            reply = worker.request(call)
            try:
                self._await(pulse, reply, wait)
                return reply.result()
            except Ended as ended:
                if worker.refusal:
                    raise worker.refusal from None
                crashes += not worker.dismissed
                if crashes > 1 or (ended.sent and not call.rules.repeatable):
                    raise WorkerError(_crash_message(worker), worker.last_words) from None

    def _await(self, pulse: Pulse, reply: futures.Future[Any], wait: float) -> None:
        """Wait for as long as a call takes, unless the whole worker is frozen."""
        while not futures.wait([reply], wait + _SILENCE_SECONDS).done:
            wait = 0
            if self._can_freeze():
                futures.wait([reply, pulse.ping()], _SILENCE_SECONDS, futures.FIRST_COMPLETED)
                if not reply.done() and self._is_too_silent(pulse):
                    raise FrozenError

    def _can_freeze(self) -> bool:
        """Whether silence may mean a freeze. A worker that has yet to reply is still starting."""
        return self._worker.has_replied and not self._is_shared

    def _is_too_silent(self, pulse: Pulse) -> bool:
        return pulse.silence() >= (_FROZEN_SECONDS if self.busy_runs() else _UNEXPLAINED_SECONDS)

    def busy_runs(self) -> list[str]:
        """The runs that were moving when they were last seen."""
        with self._lock:
            return [run_id for run_id, view in self._seen.items() if view.card.status == "running"]

    # Replacing the worker

    def _end(self, call: Call) -> Any:
        """Stop or delete a run, and see to it that its nodes end."""
        worker, run_id = self._worker, call.arguments["run_id"]
        try:
            result = self.deliver(call)
        except FrozenError:
            self._restart(worker, run_id)
            result = self.deliver(call)
        else:
            threading.Thread(target=self._see_ended, args=(worker, run_id), daemon=True).start()
        with self._lock:
            self._seen.pop(run_id, None)
            self._notices.pop(run_id, None)
        return result

    def _see_ended(self, worker: WorkerProcess, run_id: str) -> None:
        ended = worker.request(Call.to(Supervision.ended, run_id))
        with suppress(Ended):
            with suppress(TimeoutError):
                if ended.result(STOP_SECONDS + _SILENCE_SECONDS):
                    return
                self._save_secrets()
            if not self._is_shared:
                self._restart(worker, run_id)

    def _restart(self, worker: WorkerProcess, culprit: str) -> None:
        with self._lock:
            if worker is not self._worker or self._closed:
                return
            others = [run_id for run_id in self.busy_runs() if run_id != culprit]
            self._start_worker(dict.fromkeys(others, _RESTARTED))
        worker.dismiss()

    def _is_busy(self) -> bool:
        """Whether a reload would cut a node short, and so have it run twice."""
        return bool(self._ask_briefly(Supervision.is_busy, otherwise=self.busy_runs()))

    def _start_afresh(self) -> None:
        self._save_secrets()
        with self._lock:
            if self._closed:
                return
            worker = self._worker
            self._start_worker({})
        worker.dismiss()

    def _save_secrets(self) -> None:
        """Keep the worker's secrets for the next one, so that its runs need not ask again."""
        self._secrets = self._ask_briefly(Supervision.secrets, otherwise=None) or self._secrets

    def _ask_briefly(self, declared: Callable[..., object], *, otherwise: object) -> Any:
        """Make a call. It gives `otherwise` if the worker is silent, None if nothing is open."""
        try:
            worker, call = self._worker, Call.to(declared)
            return worker.request(call).result(_SILENCE_SECONDS) if worker.has_replied else None
        except TimeoutError:
            return otherwise
        except (Ended, GraphstepError):
            return None

    def _replace_if_ended(self) -> None:
        if self._closed:
            raise WorkerError("This workspace has been closed.")
        if self._worker.ended.is_set():
            at_rest = ("finished", "stopped")
            hit = [run_id for run_id, view in self._seen.items() if view.card.status not in at_rest]
            self._start_worker(dict.fromkeys(hit, _crash_message(self._worker)))

    def _start_worker(self, notices: dict[str, str]) -> None:
        self._notices.update(notices)
        self._seen.clear()
        self._worker = WorkerProcess(
            self.project,
            self._db,
            self._reloader.sources,
            after=self._worker,
            inherits=self._secrets,
        )
        self._pulse = Pulse(self._worker)


def _remember(latest: dict[str, Any], key: str, view: object) -> None:
    latest.pop(key, None)
    latest[key] = view
    if len(latest) > _REMEMBERED_VIEWS:
        del latest[next(iter(latest))]


def _crash_message(worker: WorkerProcess) -> str:
    if worker.dismissed:
        return "The worker was restarted before it could reply. Every completed step is kept."
    return (
        f"The worker process that runs the graphs ended unexpectedly ({worker.cause})."
        " Every completed step is kept, and a new worker takes over."
    )
