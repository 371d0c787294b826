"""Running sample programs under `graphstep exec`."""

import os
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from graphstep.storage.database import Database, default_path
from graphstep.storage.runs import Runs
from tests.cli.support import GRAPHSTEP


def copy_samples(folder):
    shutil.copytree(Path(__file__).with_name("samples"), folder, dirs_exist_ok=True)
    return folder


@contextmanager
def executing(*words, cwd, **options):
    """`graphstep exec` with these words, in a process group that ends with the block."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*GRAPHSTEP, "exec", *map(str, words)]
    with subprocess.Popen(
        command, cwd=cwd, text=True, start_new_session=True, **pipes | options
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise


def order(process, item):
    process.stdin.write(f"{item}\n")
    process.stdin.flush()


def line_with(stream, words):
    """The next line that has these words."""
    seen = []
    for line in stream:
        if words in line:
            return line
        seen.append(line)
    raise AssertionError(f"No line has {words!r}:\n{''.join(seen)}")


def stored(db=None):
    """The cards of all runs, the oldest first."""
    with closing(Database(db or default_path())) as database:
        ids = database.rows("SELECT id FROM graphstep_runs WHERE deleted = 0 ORDER BY created")
        return [Runs(database).card(run_id) for (run_id,) in ids]
