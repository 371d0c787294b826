"""The two ends of the line between the app and a worker, whoever started the worker's process.

A request is `(number, call)` and its reply `(number, pickled outcome)`, where the outcome is
a value or a `GraphstepError`. Replies come in any order.
"""

from __future__ import annotations

import itertools
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Final, Literal, Protocol

from graphstep.worker.services import Call
from graphstep.worker.wire import portable

PING: Final = "ping"
"""A request that is answered at once, so long as Python can run at all in the worker."""

_QUIT = "quit"
"""A request that is not answered: the worker takes no more after it."""
_NEWS = -1
"""The number of a message from the worker that answers no request."""


class Line(Protocol):
    """A connection of `multiprocessing`, whose other end has proved who it is."""

    def send_bytes(self, message: bytes, /) -> None: ...

    def recv_bytes(self) -> bytes: ...


class Ended(Exception):
    """The worker ended before it replied. If not `sent`, it never saw the request."""

    def __init__(self, *, sent: bool) -> None:
        self.sent = sent


class Caller:
    """The app's end of the line. Requests that are made before there is one wait, in order.

    `hear` gets what the worker says unasked, on the thread that receives.
    """

    def __init__(self, hear: Callable[[Any], None]) -> None:
        self.ended = threading.Event()
        self.dismissed = False
        """Whether the worker was asked to end, and so has not crashed."""
        self.has_replied = False
        self._hear = hear
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._outbox: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        self._last_sent = -1

    def request(self, call: Call | Literal["ping"]) -> Future[Any]:
        """Send a request without ever blocking. The future may raise `Ended`."""
        future: Future[Any] = Future()
        with self._lock:
            if self.dismissed or self.ended.is_set():
                future.set_exception(Ended(sent=False))
            else:
                number = next(self._numbers)
                message = pickle.dumps((number, call))
                self._pending[number] = future
                self._outbox.put((number, message))
        return future

    def ask_to_quit(self) -> bool:
        """Tell the worker that no more requests will come, and say whether it has had any."""
        with self._lock:
            self.dismissed = True
            number = next(self._numbers)
            self._outbox.put((number, pickle.dumps((number, _QUIT))))
        return bool(number)

    def converse(self, line: Line, after: threading.Event | None = None) -> None:
        """Send requests and take replies until the line drops. Sending waits for `after`."""
        threading.Thread(
            target=self._send, args=(line, after), name="graphstep-client", daemon=True
        ).start()
        with suppress(EOFError, OSError):
            while True:
                self._settle(*pickle.loads(line.recv_bytes()))

    def note_end(self) -> None:
        """Fail every request that has no reply, and all later ones."""
        with self._lock:
            self.ended.set()
            pending, self._pending = self._pending, {}
        self._outbox.put(None)
        for number, future in pending.items():
            future.set_exception(Ended(sent=number <= self._last_sent))

    def _send(self, line: Line, after: threading.Event | None) -> None:
        if after:
            after.wait()
        with suppress(OSError):
            while item := self._outbox.get():
                number, message = item
                with self._lock:
                    if self.ended.is_set():
                        return
                    before, self._last_sent = self._last_sent, number
                try:
                    line.send_bytes(message)
                except OSError:
                    self._last_sent = before
                    raise

    def _settle(self, number: int, payload: bytes) -> None:
        if number == _NEWS:
            self._hear(pickle.loads(payload))
            return
        self.has_replied = True
        with self._lock:
            future = self._pending.pop(number, None)
        if future is None:
            return
        try:
            outcome = pickle.loads(payload)
        except Exception as error:
            outcome = portable(error)
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


class Responder:
    """The worker's end of the line. `answer` carries out each call, on a thread from `spawn`."""

    def __init__(
        self,
        line: Line,
        answer: Callable[[Call], object],
        spawn: Callable[[Callable[[], None]], object],
    ) -> None:
        self._spawn = spawn
        self._line = line
        self._answer = answer
        self._sending = threading.Lock()

    def serve(self) -> None:
        """Take requests until the app says that it has no more, or the line drops."""
        with suppress(EOFError, OSError):
            while True:
                number, call = pickle.loads(self._line.recv_bytes())
                if call == _QUIT:
                    return
                if call == PING:
                    self._reply(number, None)
                else:
                    self._spawn(partial(self._respond, number, call))

    def tell(self, news: object) -> None:
        """Say something that the app has not asked for."""
        self._reply(_NEWS, news)

    def _respond(self, number: int, call: Call) -> None:
        try:
            self._reply(number, self._answer(call))
        except BaseException as error:
            self._reply(number, portable(error))

    def _reply(self, number: int, outcome: object) -> None:
        message = pickle.dumps((number, pickle.dumps(outcome)))
        with self._sending, suppress(OSError):
            self._line.send_bytes(message)
