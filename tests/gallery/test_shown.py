"""What `graphstep show` reads from the database alone is what the run itself has."""

from contextlib import suppress

from graphstep import Debugger, InputError
from graphstep.analysis.stored_run import StoredRunReader
from graphstep.engine.values.plain import to_plain
from graphstep.storage.values.as_json import NeedsClass


def test_a_state_reads_the_same_without_its_graph(every_graph, load, example, context, tmp_path):
    with Debugger(load(every_graph), tmp_path / "runs.sqlite") as debugger, suppress(InputError):
        run = debugger.start(example(every_graph), context=context(every_graph))
        read = 0
        for _ in range(12):
            stored = StoredRunReader(debugger.resources.database, run.view().card)
            with suppress(NeedsClass):
                assert stored.values(stored.boundaries()[0]) == to_plain(run.values)
                read += 1
            assert stored.view().questions == run.view().questions
            if run.status != "paused":
                break
            run.step_over()
        assert read or every_graph == "deep_agent"
