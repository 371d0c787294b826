"""The worker's half of `Stacks`."""

from __future__ import annotations

from dataclasses import replace

from graphstep.features.codegen.catalogue import GROUPS
from graphstep.features.codegen.export import zipped
from graphstep.features.codegen.files import slug
from graphstep.features.codegen.forms import form
from graphstep.features.codegen.stack import (
    DEMO_TOOLS,
    Faults,
    Output,
    OutputField,
    Stack,
    StackError,
    read_stack,
)
from graphstep.features.codegen.stack_source import source
from graphstep.features.codegen.views import Problem
from graphstep.features.middleware.stacks.api import Catalogue, Composed
from graphstep.features.middleware.stacks.export import export_stack
from graphstep.features.middleware.stacks.loading import STACKS
from graphstep.storage.documents import Documents
from graphstep.views import Json
from graphstep.worker.host import Host

_SAVED = "saved stack"


class StackService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._documents = Documents(host.database)

    def catalogue(self) -> Catalogue:
        kinds = [kind.describe(group) for group, members in GROUPS.items() for kind in members]
        return Catalogue(
            {kind.id: kind for kind in kinds},
            {name: tool.description for name, tool in DEMO_TOOLS.items()},
            {
                "agent": form(Stack),
                "faults": form(Faults),
                "output": form(Output),
                "field": form(OutputField),
            },
        )

    def compose(self, stack: Json) -> Composed | tuple[Problem, ...]:
        try:
            return self._composed(read_stack(stack))
        except StackError as error:
            return error.problems

    def take_in(self, stack: Json, subject: str) -> Composed:
        given = read_stack(stack, subject)
        safe = [each.model_copy(update={"on": each.on and not each.risk}) for each in given.layers]
        composed = self._composed(given.model_copy(update={"layers": safe}))
        return replace(composed, turned_off=tuple(each.name for each in given.active if each.risk))

    def open(self, graph_id: str) -> Composed:
        return self._composed(STACKS.kept(self._host.database, graph_id))

    def save(self, graph_id: str) -> None:
        self._documents.put(_SAVED, STACKS.kept(self._host.database, graph_id).title, graph_id)

    def saved(self) -> tuple[str, ...]:
        return self._documents.names(_SAVED)

    def open_saved(self, title: str) -> Composed:
        return self.open(self._documents.get(_SAVED, title))

    def delete(self, title: str) -> None:
        self._documents.delete(_SAVED, title)

    def export(self, graph_id: str, *, server: bool = False) -> bytes:
        stack = STACKS.kept(self._host.database, graph_id)
        return zipped(export_stack(stack, server=server), slug(stack.title))

    def _composed(self, stack: Stack) -> Composed:
        text = source(stack).text
        graph = self._host.graph(STACKS.keep(self._host.database, stack))
        names = tuple(layer.name for layer in stack.layers)
        return Composed(stack.model_dump(), graph, text, names)
