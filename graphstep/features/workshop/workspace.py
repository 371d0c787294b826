"""A visitor's `Workspace`, in the app. It holds nothing but the visitor's name."""

from __future__ import annotations

from functools import cache
from typing import Any
from weakref import WeakValueDictionary

from graphstep.common.secrets import scrubbed_logger
from graphstep.errors import GraphstepError, WorkerError
from graphstep.features.workshop.hiding import Hider
from graphstep.features.workshop.visitors import Visitor
from graphstep.project.environment import model_environment
from graphstep.project.project import Project
from graphstep.worker.api import Freshness, Workspace
from graphstep.worker.client import Client
from graphstep.worker.services import Call, Rules

_ROOM = "graphstep.features.workshop.room:Room"

_log = scrubbed_logger(__name__)


class VisitorWorkspace(Workspace):
    def __init__(self, shared: Client, visitor: Visitor) -> None:
        self._shared = shared
        self._visitor = visitor

    def reload(self, *, force: bool = False) -> Freshness:
        """Only the teacher takes up changes, since that restarts everyone's worker."""
        return Freshness(self._shared.revision)

    def send(self, call: Call) -> Any:
        arguments = {"visitor": self._visitor, "call": call}
        rules = Rules(repeatable=call.rules.repeatable)
        try:
            return self._shared.deliver(Call("Room.visit", arguments, rules, _ROOM))
        except WorkerError as error:  # It tells of the teacher's code, or of someone else's run.
            _log.warning("%s", error)
            raise WorkerError(
                "The workshop's server had to start afresh. Every completed step is kept: go on."
            ) from None
        except GraphstepError as error:  # Those of a worker that cannot open have passed no room.
            raise app_hider(self._shared.project).error(error) from None


_in_use: WeakValueDictionary[tuple[Client, Visitor], VisitorWorkspace] = WeakValueDictionary()


def workspace_of(visitor: Visitor, shared: Client) -> Workspace:
    """The visitor's workspace, which stays the same object for as long as a page holds it."""
    if visitor.is_teacher:
        return shared
    return _in_use.setdefault((shared, visitor), VisitorWorkspace(shared, visitor))


@cache
def app_hider(project: Project) -> Hider:
    return Hider([project], model_environment())
