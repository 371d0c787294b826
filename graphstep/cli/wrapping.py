"""Running a user's command so that its streams, signals and exit status stay its own."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_OTHERS = ("SIGUSR1", "SIGUSR2")
_WITNESS_SECONDS = 0.2


def become(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Replace this process with the command. Windows cannot, so there it is waited for."""
    if sys.platform == "win32":
        exit_as(Wrapper().run(command, variables))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), variables)
    except OSError as error:
        exit_as(_not_run(command, error))


def exit_as(status: int) -> NoReturn:
    """End as a process did that had this `returncode`: by the same signal, if by one."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)


class Wrapper:
    """Runs a command as a child, and passes on each signal that has not reached it anyway."""

    def __init__(self) -> None:
        self.was_told_to_end = False
        """Whether a signal such as Ctrl+C's has come."""
        self._child: subprocess.Popen[bytes] | None = None
        self._witness: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Wait for the command, and return its `returncode`. Its stdin and stdout are given up."""
        with self._hearing_signals():
            try:
                self._child = subprocess.Popen(command, env=variables, close_fds=False)
            except OSError as error:
                self.was_told_to_end = True
                return _not_run(command, error)
            for number in self._early:
                self._child.send_signal(number)
            # Whoever is at the other end of a pipe must see it close when the command closes it.
            with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), 0)
                os.dup2(nothing.fileno(), 1)
            return self._child.wait()

    @contextmanager
    def _hearing_signals(self) -> Iterator[None]:
        self._replace_witness()
        before = {number: signal.signal(number, self._hear) for number in heard(*_ENDING, *_OTHERS)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            self._dismiss_witness()

    def _hear(self, number: int, _frame: object) -> None:
        self.was_told_to_end |= signal.Signals(number).name in _ENDING
        if self._child is None:
            self._early.append(number)
        elif not self._reached_the_group():
            self._child.send_signal(number)

    def _reached_the_group(self) -> bool:
        """Whether a signal came to the whole process group, as the terminal's do.

        A process is not told that. So an idle one in the same group stands by, and dies of it.
        """
        if self._witness is None:
            return True
        try:
            self._witness.wait(_WITNESS_SECONDS)
        except subprocess.TimeoutExpired:
            return False
        self._replace_witness()
        return True

    def _replace_witness(self) -> None:
        self._dismiss_witness()
        if sys.platform != "win32":
            self._witness = subprocess.Popen(
                ["/bin/sh", "-c", "ulimit -c 0; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def _dismiss_witness(self) -> None:
        if self._witness:
            self._witness.communicate()
            self._witness = None


def heard(*names: str) -> list[signal.Signals]:
    """The signals of these names that exist here. One that is ignored, as by nohup, stays so."""
    existing = [signal.Signals[name] for name in names or _ENDING if hasattr(signal, name)]
    return [number for number in existing if signal.getsignal(number) != signal.SIG_IGN]


def _not_run(command: Sequence[str], error: OSError) -> int:
    """Say why, and return the status that a shell would give."""
    click.echo(f"graphstep: {command[0]} cannot be run: {error.strerror}.", err=True)
    return 127 if isinstance(error, FileNotFoundError) else 126
