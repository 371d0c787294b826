"""Copying a thread in: it becomes a stored run of a graph, like any other."""

from __future__ import annotations

from functools import partial

from graphstep.common.locations import Location
from graphstep.common.phrases import listed
from graphstep.compat import channels
from graphstep.compat.stock_tasks import recursion_limit
from graphstep.engine.debugger import Debugger
from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.engine.recorder import Recorder
from graphstep.engine.run import Run
from graphstep.engine.settings import Settings, check_config
from graphstep.errors import InputError
from graphstep.features.threads.import_thread import Retelling
from graphstep.features.threads.listing import thread_card
from graphstep.features.threads.source import read
from graphstep.features.threads.tables import Tables
from graphstep.features.threads.thread import Point, Thread
from graphstep.storage.conversion import Converter
from graphstep.views import START, Json

_ID_LENGTH = 40


def copy_thread(
    debugger: Debugger,
    db: Location,
    thread_id: str,
    at: str | None = None,
    config: Json = None,
    context: Json = None,
) -> Run:
    """A run that stands at a checkpoint, by default the last. A refusal stores nothing."""
    config = check_config(config)
    # Nodes may read the thread's id. Nothing else of the owner's config is taken over.
    config["configurable"] = {"thread_id": thread_id, **(config.get("configurable") or {})}
    settings = Settings(config, context)
    run_id, recorder = read(db, partial(_record, debugger, thread_id, at, settings))
    recorder.flush()
    run = debugger.open(run_id, config=config, context=context)
    try:
        _ = run.values  # Only now does a delta channel's reducer see the writes.
    except Exception as error:
        debugger.delete(run_id)
        raise InputError(
            f"The checkpoint cannot be copied: `{debugger.resources.name}` cannot make a state of"
            f" what is stored ({summary(error.__cause__ or error)}). Try an earlier one."
        ) from None
    return run


def _record(
    debugger: Debugger, thread_id: str, at: str | None, settings: Settings, tables: Tables
) -> tuple[str, Recorder]:
    resources, thread = debugger.resources, Thread(tables, thread_id)
    target = _past_the_input(thread, thread.point(at))
    title = f"Thread {thread_id[:_ID_LENGTH]} · {thread_card(tables, thread_id).title}"
    card = debugger.new_card(" ".join(title.split()).removesuffix(" ·"))
    recorder = Recorder(resources, card.id, History())
    recorder.defer(lambda: resources.runs.add(card))
    recorder.add("settings", {}, resources.codec.encode(settings.stored(resources.codec))[0])
    limit = recursion_limit(resources.graph, settings.config)
    retelling = Retelling(thread, target, resources, recorder, limit)
    retelling.tell()
    converter = Converter(resources.database, card.id, recorder.events)
    recorder.defer(lambda: retelling.cargo.unload(converter))
    for name, error in retelling.failures[:3]:
        recorder.notice(f"In the thread, `{name}` failed here with {error}. Step runs it again.")
    if retelling.unsaved:
        recorder.notice(
            f"The thread has no checkpoint after {listed(retelling.unsaved)}: its program"
            " stopped there, or the writes collided. The copy stands before that step."
        )
    if defused := retelling.cargo.defused:
        recorder.notice(
            f"Objects of {listed(defused)} were copied as their plain contents: only data classes"
            " that your project has loaded are built from another database."
        )
    if retelling.left_out:
        recorder.notice(
            f"Checkpoints of the past that are unreadable, or that another version of the graph"
            f" wrote, were left out: {retelling.left_out:,}."
        )
    if keys := channels.untracked_keys(resources.graph.channels):
        recorder.notice(f"No checkpoint holds the untracked {listed(keys)}, so the copy has none.")
    return card.id, recorder


def _past_the_input(thread: Thread, point: Point) -> Point:
    """A run's first snapshot is before its first node, with the input taken in."""
    if any(task.name == START for task in thread.tasks(point)):
        return next((child for child in point.children if child.follows_directly), point)
    return point
