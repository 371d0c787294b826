"""The answers to a run's questions, gathered until all of them can be sent together."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from components.workbench.forms import arguments_of
from graphstep import views
from graphstep.common.limits import parse_json
from graphstep.errors import InputError


@dataclass(frozen=True)
class Item:
    """One thing to decide: a tool call, or a whole question that is not about tools."""

    question: views.Question
    approval: views.Approval | None

    @property
    def description(self) -> str:
        """An approval's, without what LangChain adds: the call again, as Python would print it."""
        if self.approval is None:
            return ""
        own = self.approval.description.partition(f"\n\nTool: {self.approval.tool}\nArgs: ")[0]
        return "" if own == "Tool execution requires approval" else own


@dataclass
class Answers:
    """What the user has decided so far about one set of questions."""

    key: str
    """Tells these questions from later ones, which may have the same ids."""
    items: tuple[Item, ...]
    given: dict[int, views.Json] = field(default_factory=dict)
    editing: set[int] = field(default_factory=set)
    errors: dict[int, str] = field(default_factory=dict)

    @classmethod
    def to(cls, run: views.RunView) -> Answers:
        asked = repr((run.card.id, run.snapshots, run.questions)).encode(errors="replace")
        items = [Item(each, call) for each in run.questions for call in each.approvals or [None]]
        return cls(hashlib.sha256(asked).hexdigest()[:16], tuple(items))

    def decide(self, number: int, choice: str, typed: Mapping[str, str]) -> None:
        """Act on one of an item's buttons. A mistake is left in `errors`."""
        self.errors.pop(number, None)
        if choice == "open_editor":
            self.editing.add(number)
        elif choice == "undo":
            self.editing.discard(number)
            self.given.pop(number, None)
        else:
            try:
                self.given[number] = _answer(self.items[number], choice, typed)
            except InputError as error:
                self.errors[number] = str(error)

    def complete(self) -> dict[str, views.Json] | None:
        """Every answer by its interrupt's id, once nothing is left to decide."""
        if len(self.given) < len(self.items):
            return None
        answers: dict[str, views.Json] = {}
        for number, item in enumerate(self.items):
            if item.approval and item.question.batched:
                batch = answers.setdefault(item.question.id, {"decisions": []})
                batch["decisions"].append(self.given[number])
            else:
                answers[item.question.id] = self.given[number]
        return answers


def _answer(item: Item, choice: str, typed: Mapping[str, str]) -> views.Json:
    text = typed.get("text", "")
    if item.approval is None:
        return parse_json(text, "The answer") if choice == "json" else text
    if choice == "edit":
        args = arguments_of(typed.get("args", ""))
        return {"type": "edit", "edited_action": {"name": item.approval.tool, "args": args}}
    if choice == "respond" and not text.strip():
        raise InputError("Type the reply that the model should get in place of the tool's.")
    if choice == "approve" or not text.strip():
        return {"type": choice}
    return {"type": choice, "message": text}
