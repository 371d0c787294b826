"""Checking a run file against a graph, for the command line and for `graphstep.testing`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from graphstep.errors import InputError
from graphstep.project.loader import Loader
from graphstep.project.regression.case import Case, open_case
from graphstep.project.regression.differences import Difference
from graphstep.project.regression.keyless import PLACEHOLDER, keys_wanted, without_keys
from graphstep.project.regression.likeness import Ignored
from graphstep.project.regression.replaying import Replay
from graphstep.project.settings import Settings


def read_run_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None


@contextmanager
def case_in(loader: Loader, graph_id: str, content: bytes) -> Iterator[Case]:
    """Open a case of one of a project's graphs. A factory is given the run's own settings."""
    with ExitStack() as held:

        def opened(settings: Settings | None) -> Case:
            loaded = loader.load(graph_id, settings)
            held.enter_context(loaded.resources)
            return held.enter_context(open_case(content, loaded.graph))

        case = opened(None)
        yield opened(Settings(*case.settings.known())) if loader.factory(graph_id) else case


def first_difference(
    opening: Callable[[], AbstractContextManager[Case]], ignore: Ignored = ()
) -> Difference | None:
    """Replay a case. The secrets that it was not saved with are not needed."""

    def attempt() -> Difference | None:
        with opening() as case:
            for name in case.settings.needed:
                try:
                    case.settings.supply({name: PLACEHOLDER})
                except InputError:
                    raise InputError(
                        f"`{name}` was never stored, and no text can stand for it. Pass the run's"
                        " `context` or `config` to `graphstep.testing.replay`."
                    ) from None
            replay = Replay(case, ignore)
            if replay.run() and (error := replay.ending.error) and keys_wanted(error):
                raise error
            return replay.difference

    return without_keys(attempt)
