"""The user's code: breakpoints on its lines, and at a pause or a failure its frames and console."""

from __future__ import annotations

from dataclasses import dataclass, field

from components.markup import render
from components.visitor import limits
from components.workbench.actions import send
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from components.workbench.tabs.breakpoints import set_breakpoints
from graphstep.common.line_views import Excerpt, Frames, anchor_of, line_place
from graphstep.errors import InputError
from graphstep.features.middleware.api import Layers
from graphstep.views import Breakpoint
from graphstep.worker.api import Command
from graphstep.worker.lines.api import Lines

_MOST_WATCHES = 20


@dataclass
class _Picked:
    """What the user has chosen to read, at the pause with this `key`."""

    key: str = ""
    node: str | None = None
    file: str | None = None
    frame: int = 0
    has_typed: bool = False


@dataclass
class _Watches:
    expressions: list[str] = field(default_factory=list)
    whole: str = ""
    """The variable or watch that is unfolded."""
    sent: int = 0
    """The boxes are keyed by this, so that they are empty again after each use."""


@dataclass
class _Last:
    """Shown while a step is under way, so that the tab does not flicker."""

    frames: Frames | None = None


def _is_owners(session: Session) -> bool:
    """The worker refuses lines and frames to everyone else, so they are not offered."""
    return not session.only_shows and limits() is None


def _frames(session: Session) -> Frames | None:
    run, last, picked = session.run, session.of_run(_Last), session.picked(_Picked)
    if run is None or session.at is not None or not _is_owners(session):
        return None
    if session.busy:
        return last.frames if run.running and last.frames else None
    last.frames, watches = None, session.kept(_Watches)
    if run.failure or (run.where and run.where.kind != "task"):
        ask = session.workspace.service(Lines).frames
        last.frames = ask(session.run_id, picked.frame, watches.expressions, watches.whole)
    if last.frames and last.frames.key != picked.key:
        was_outer = bool(picked.frame)
        session.focus.picks[_Picked] = _Picked(last.frames.key)
        return _frames(session) if was_outer else last.frames
    return last.frames


def _excerpts(session: Session, node: str | None, file: str | None) -> tuple[Excerpt, ...]:
    graph_id, lines = session.graph.card.id, session.workspace.service(Lines)
    if file:
        return tuple(filter(None, [lines.file(graph_id, file)]))
    if node and _is_owners(session):
        return lines.node_code(graph_id, node)
    source = session.workspace.source(graph_id, node) if node else None
    return (Excerpt(source.file, source.first_line, source.text, frozenset()),) if source else ()


def _layer_code(session: Session) -> Excerpt | None:
    """The hook of the layer that the run is paused at, which has no frame yet or no longer."""
    where = session.run.where if session.run and session.at is None else None
    if where is None or where.kind != "layer" or where.way == "again":
        return None
    place, layers = where.task.rpartition("/")[0], session.workspace.service(Layers)
    if (source := layers.layer_source(session.run_id, place, where.name, where.hook)) is None:
        return None
    lines, graph_id = session.workspace.service(Lines), session.graph.card.id
    file = lines.file(graph_id, source.file) if _is_owners(session) else None
    return Excerpt(
        source.file, source.first_line, source.text, file.pausing if file else frozenset()
    )


def _render(session: Session) -> str:
    frames, run, is_owners = _frames(session), session.run, _is_owners(session)
    picked, nodes = session.picked(_Picked), session.stops
    node = picked.node or _node_in_view(session) or next(iter(nodes), None)
    follows = frames is not None and not (picked.node or picked.file)
    excerpts = (frames.code,) if frames and follows else _excerpts(session, node, picked.file)
    if not (picked.node or picked.file or picked.frame) and (layer := _layer_code(session)):
        excerpts = (layer, *(excerpts if frames else ()))
    files = session.workspace.service(Lines).files(session.graph.card.id) if is_owners else ()
    failed = run.failure.frames if run and run.failure else ()
    here = run.where if run and session.at is None else None
    call = frames.calls[frames.chosen] if frames else here
    return render(
        "source",
        s=session,
        nodes=nodes,
        files=list(dict.fromkeys([*files, *filter(None, [picked.file])])),
        node=node,
        picked=picked,
        excerpts=excerpts,
        frames=frames,
        watches=session.kept(_Watches),
        is_owners=is_owners,
        can_step=bool(run and run.card.status in ("paused", "running") and not run.secrets_needed),
        current=(call.file, call.line) if call else None,
        failed={(frame.file, frame.line) for frame in failed},
        points={
            (each.file, line): point
            for each in excerpts
            for point in session.breakpoints
            if (line := _line_in(point, each.file))
        },
    )


def _line_in(point: Breakpoint, file: str) -> int:
    """The line that a breakpoint has in a file, or 0. Its path may be just the end of that."""
    path, line = line_place(point.line or "")
    return line if file == path or file.replace("\\", "/").endswith(f"/{path}") else 0


def _node_in_view(session: Session) -> str | None:
    """The node that failed, asks, works or is next; or else the last that ran."""
    run = session.run
    if run is None:
        return None
    if session.at is not None:
        return next(iter(session.moments[session.at].next), None)
    names = [
        *([run.failure.node] if run.failure else []),
        *(question.node for question in run.questions),
        *(run.running[-1:] if session.busy else []),
        *(task.name for task in run.waiting[:1]),
        *(step.name for _, step in session.steps[-1:]),
    ]
    return next(iter(names), None)


# Reading


@on("source")
def _pick(session: Session, event: Event) -> None:
    """The value is a node's name, or `file ` and a path."""
    session.tab, picked, value = TAB.name, session.picked(_Picked), event.value or ""
    is_file = value not in session.stops and value.startswith("file ")
    picked.node, picked.file = (None, value.removeprefix("file ")) if is_file else (value, None)


@on("frame")
def _pick_frame(session: Session, event: Event) -> None:
    picked = session.picked(_Picked)
    picked.frame, picked.node, picked.file, picked.has_typed = int(event.value), None, None, False


@on("unfold_variable")
def _unfold(session: Session, event: Event) -> None:
    watches = session.kept(_Watches)
    watches.whole = "" if watches.whole == event.value else event.value


# Pausing and stepping


@on("toggle_line_breakpoint")
def _toggle(session: Session, event: Event) -> None:
    file, line = line_place(event.value)
    others = [point for point in session.breakpoints if _line_in(point, file) != line]
    if len(others) == len(session.breakpoints):
        whole = session.workspace.service(Lines).file(session.graph.card.id, file)
        code = "".join(whole.text.split("\n")[line - 1 : line]) if whole else ""
        others.append(Breakpoint(line=event.value, anchor=anchor_of(code)))
    set_breakpoints(session, others)


@on("line")
def _step_line(session: Session, event: Event) -> None:
    send(session, Command("line"), event)


# The console


@on("console", place="console")
def _evaluate(session: Session, event: Event) -> None:
    """The button Watch sends the same box."""
    typed, watches = event.typed["typed"].strip(), session.kept(_Watches)
    if not typed:
        return
    picked = session.picked(_Picked)
    if event.value != "watch":
        lines = session.workspace.service(Lines)
        lines.evaluate(session.run_id, event.typed["pause"], picked.frame, typed)
        session.refresh()
    elif len(watches.expressions) >= _MOST_WATCHES:
        raise InputError(f"You can watch {_MOST_WATCHES} expressions. Remove one first.")
    elif typed not in watches.expressions:
        watches.expressions.append(typed)
    watches.sent, picked.has_typed = watches.sent + 1, True


@on("unwatch")
def _unwatch(session: Session, event: Event) -> None:
    watches = session.kept(_Watches)
    watches.expressions = [each for each in watches.expressions if each != event.value]


TAB = Tab("source", "Source", 50, _render)
