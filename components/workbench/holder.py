"""A page that has the workbench beside controls of its own, as the lab and the builder do."""

from __future__ import annotations

from dataclasses import dataclass

from components.workbench.session import Session


@dataclass(kw_only=True)
class RunHolder:
    """Which run its workbench shows. The workbench starts runs too, in reruns of its own."""

    run_id: str = ""
    bench: Session | None = None
    """The workbench's, from when it was drawn until `note_run`."""

    @property
    def shown_run(self) -> str:
        return self.bench.run_id if self.bench else self.run_id

    def note_run(self) -> None:
        self.run_id, self.bench = self.shown_run, None
