"""Does every path to one node pass through another? A bypass is drawn on the diagram."""

from __future__ import annotations

from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.structure.paths import Proof
from graphstep.views import END
from graphstep.worker.diagnosis.api import Diagnosis


@dataclass
class _Asked:
    through: str = ""
    to: str = END
    proof: Proof | None = None


def proof_marks(proof: Proof | None) -> list[Mark]:
    if proof is None:
        return []
    if proof.holds:
        return [Mark(proof.through, "good", "always"), Mark(proof.to, "good")]
    if proof.bypass is None:
        return [Mark(proof.doubtful, "ask", "unknown")]
    marks = [Mark(name, "bad") for name in proof.bypass]
    marks += [Mark(edge, "bad") for edge in proof.edges]
    if proof.edges:
        marks.append(Mark(proof.edges[-1][1], "bad", "bypass"))
    marks += [Mark(name, "bad", "may end here") for name in proof.dead_ends]
    word = "fails" if proof.through in proof.bypass else "skipped"
    return list({mark.on: mark for mark in [*marks, Mark(proof.through, "wait", word)]}.values())


def _render(session: Session) -> str:
    nodes = [
        node.name for node in session.graph.topology.nodes if node.kind not in ("start", "end")
    ]
    asked = session.read(_Asked)
    return render("proof", nodes=nodes, asked=asked, end=END, s=session)


@on("prove", place="proof")
def _prove(session: Session, event: Event) -> None:
    asked = session.read(_Asked)
    asked.through, asked.to, asked.proof = event.typed["through"], event.typed["to"], None
    diagnosis = session.workspace.service(Diagnosis)
    asked.proof = diagnosis.prove(session.graph.card.id, asked.through, asked.to)


TAB = Tab("proof", "Proof", 85, _render, marks=lambda s: proof_marks(s.read(_Asked).proof))
