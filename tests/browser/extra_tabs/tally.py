from dataclasses import dataclass

from components.workbench.events import on
from components.workbench.inspector import Tab
from components.workbench.marks import Mark


@dataclass
class Tally:
    clicks: int = 0


@on("tally")
def add(session, event):
    session.kept(Tally).clicks += 1


TAB = Tab(
    "tally",
    "Tally",
    15,
    render=lambda _: '<button data-action="tally">Count</button>',
    shown=lambda session: session.run is not None,
    marks=lambda s: [Mark(("check_blacklist", "reject"), "bad", f"{s.kept(Tally).clicks}×")],
)
