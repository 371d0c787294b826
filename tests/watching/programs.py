"""Programs that use a graph as an application does. The oracle runs them too, unwatched."""

import asyncio
import copy
import re
import warnings

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.engine.plain import reply_to
from tests.engine.shapes import SHAPES

MODES = ["values", "updates", "custom", "messages", "checkpoints", "tasks", "debug"]
_RANDOM = re.compile(
    r"\w+Loop\b|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16,32}|0x[0-9a-f]+|\d{4}-\d\d-\d\dT[\d:.+]+|\.0\.\d+(e-\d+)?"
)
_SET = re.compile(r"\{('\w+'(, '\w+')+)\}")


def text(value):
    """A value without its random ids and times."""
    in_order = _SET.sub(lambda found: str(sorted(found[1].split(", "))), repr(value))
    return _RANDOM.sub("*", in_order)


class Callbacks(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_chain_start(self, serialized, inputs, *, name=None, tags=None, metadata=None, **_):
        self.heard.append(text(("start", name, tags, sorted(metadata or {}))))

    def on_chain_error(self, error, **_):
        self.heard.append(text(("error", type(error).__name__)))

    def on_llm_end(self, response, **_):
        self.heard.append("model")


def _invoke(graph, given, config, **options):
    return [graph.invoke(given, config, **options)]


def _stream(graph, given, config, **options):
    return graph.stream(given, config, stream_mode=MODES, subgraphs=True, **options)


def _batch(graph, given, config, **options):
    return graph.batch([given], config, **options)


async def _ainvoke(graph, given, config, **options):
    yield await graph.ainvoke(given, config, **options)


def _astream(graph, given, config, **options):
    return graph.astream(given, config, stream_mode=MODES, subgraphs=True, **options)


async def _abatch(graph, given, config, **options):
    yield await graph.abatch([given], config, **options)


async def _events(graph, given, config, **options):
    async for event in graph.astream_events(given, config, version="v2", **options):
        yield event["event"], event["name"], event["data"].get("chunk")


WAYS = {
    "invoke": (_invoke, _ainvoke, {}),
    "stream": (_stream, _astream, {"durability": "sync"}),
    "batch, saved at exit": (_batch, _abatch, {"durability": "exit"}),
    "events": (None, _events, {}),
    "no checkpointer": (_stream, _astream, None),
}


def _one_turn(case, way, graph, given, config, seen):
    sync, asynchronous, options = WAYS[way]
    options = {"context": case.context, **(options or {})}

    async def gather():
        async for chunk in asynchronous(graph, given, config, **options):
            seen.append(text(chunk))

    if case.is_async or sync is None:
        asyncio.run(gather())
    else:
        seen.extend(text(chunk) for chunk in sync(graph, given, config, **options))


def observe(name, way):
    """All that a program can see of a shape, which it invokes until no question is left.

    Parallel tasks may come in any order, so each list is sorted.
    """
    log, seen, callbacks = [], [], Callbacks()
    case = SHAPES[name](log)
    graph = copy.copy(case.graph)
    graph.checkpointer = None if WAYS[way][2] is None else InMemorySaver()
    thread = {"configurable": {"thread_id": "t", **case.config.get("configurable", {})}}
    config = {"recursion_limit": 30, **case.config, **thread, "callbacks": [callbacks]}
    if WAYS[way][0] is _stream:
        config.pop("max_concurrency", None)  # With it, older LangGraphs hang in `stream()`.
    given, error = copy.deepcopy(case.input), None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(20):
                _one_turn(case, way, graph, given, config, seen)
                state = graph.checkpointer and graph.get_state(thread)
                if not state or not (state.next or state.interrupts):
                    break
                answers = {each.id: reply_to(each.value) for each in state.interrupts}
                given = Command(resume=answers) if answers else None
    except Exception as raised:
        error = type(raised).__name__
    saved = [
        text(sorted(each.metadata.items()))
        + text(sorted(each.checkpoint["channel_values"].items(), key=lambda item: item[0]))
        + text(sorted(channel for _, channel, _ in each.pending_writes))
        for each in (graph.checkpointer.list(None) if graph.checkpointer else ())
    ]
    lists = {"seen": seen, "effects": map(str, log), "saved": saved, "callbacks": callbacks.heard}
    return {"error": error} | {key: sorted(each) for key, each in lists.items()}
