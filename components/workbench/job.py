"""Work that may take long, done on a thread so that the page goes on answering."""

from __future__ import annotations

from collections.abc import Callable

from graphstep.worker.jobs import Job


class SessionJob(Job):
    """A job that drives a session's run. Only `work` runs on the job's thread.

    `watch` is called now and then until the work is over, and then `finish` with its result. Both
    may change the session. An error goes to `session.errors[place]`, after one more `watch`.
    """

    def __init__(
        self,
        work: Callable[[], object],
        watch: Callable[[], None],
        finish: Callable[[object], None],
        *,
        place: str,
        doing: str = "",
    ) -> None:
        super().__init__(work)
        self.watch, self.finish, self.place = watch, finish, place
        self.doing = doing
        """What to say of a job that leaves the run where it is."""
