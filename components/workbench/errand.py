"""Work that may take long, done on a thread so that the page goes on answering."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait


class Errand:
    """Only `work` runs on the thread. `watch` and `finish` may change the session.

    `watch` is called now and then until the work is over, and then `finish` with its result.
    A refusal goes to `session.errors[place]`.
    """

    def __init__(
        self,
        work: Callable[[], object],
        watch: Callable[[], None],
        finish: Callable[[object], None],
        *,
        place: str,
    ) -> None:
        self.watch, self.finish, self.place = watch, finish, place
        self.outcome: Future[object] = Future()
        # Not an executor's thread, which the app would wait for when it is closed.
        threading.Thread(target=self._do, args=[work], daemon=True).start()

    def is_over(self, seconds: float) -> bool:
        return bool(wait([self.outcome], seconds).done)

    def _do(self, work: Callable[[], object]) -> None:
        try:
            self.outcome.set_result(work())
        except Exception as error:
            self.outcome.set_exception(error)
