"""What all parts of one live invocation share: where it is stored, and whether it still is."""

from __future__ import annotations

from contextlib import AbstractContextManager

from graphstep.common.blocking import may_block
from graphstep.engine.gate import Gate
from graphstep.engine.history import History
from graphstep.engine.recorder import Recorder
from graphstep.engine.resources import Resources
from graphstep.engine.settings import Settings
from graphstep.errors import GraphstepError


class Recording:
    def __init__(
        self,
        resources: Resources,
        history: History,
        recorder: Recorder,
        gate: Gate,
        settings: Settings,
    ) -> None:
        self.resources = resources
        self.run_id = recorder.run_id
        self.history = history
        self.recorder = recorder
        self.gate = gate
        self.monitor = gate.monitor
        self.settings = settings
        self.checkpoints = resources.saver.of_run(self.run_id)
        self.is_on_trial = False
        """The graph has yet to accept a new input, and nothing is stored until it has."""
        self.over = False
        """Nothing more will be stored. After a halt, the graph's threads may still be unwinding."""
        self.error: GraphstepError | None = None
        """Why the invocation ended without storing how."""

    def guarded(self) -> AbstractContextManager[object]:
        """A block that only records. A program that is watched must outlive its failure."""
        return may_block()

    def flush(self) -> None:
        if self.over or self.is_on_trial:
            return
        try:
            self.recorder.flush()
        except GraphstepError as error:
            self.crash(error)

    def halt(self) -> None:
        """Store nothing more, start nothing more, and let the threads unwind."""
        with self.monitor:
            if not self.over:
                self.over = True
                self.gate.halt()

    def crash(self, error: GraphstepError) -> None:
        self.error = self.error or error
        self.halt()
