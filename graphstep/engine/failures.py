"""The post-mortem of a failed run: what was raised, where, and what to try."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langgraph.errors import GraphRecursionError, InvalidUpdateError
from pydantic import ValidationError

from graphstep.common.names import STANDARD_LIBRARY, find, is_installed, name_of
from graphstep.common.phrases import listed
from graphstep.common.secrets import HIDDEN, is_named_secret
from graphstep.compat.optional import is_invalid_resume
from graphstep.engine.values.spelling import in_full
from graphstep.models.providers.hints import model_hint
from graphstep.views import CodeFrame, Failure

_TEXT_LIMIT = 50_000
_FRAME_LIMIT = 30
_MACHINERY = re.compile(
    r"(langgraph|langchain\w*|langsmith|graphstep|openai|anthropic|groq|httpx\d*|httpcore\d*)(\.|$)"
)
_OTHER_LOOP = re.compile(r"(bound|attached) to a different (event )?loop|Event loop is closed")
_OTHER_THREAD = re.compile(r"used in that same thread|only works in main thread|a different thread")
_TROUBLESHOOTING = re.compile(r"\s*For troubleshooting, visit: \S+\s*")


@dataclass(frozen=True)
class Culprit:
    """The innermost task that an error came out of."""

    key: str
    name: str
    input: object
    unset_keys: frozenset[str]
    """Keys of its graph's state that had no value."""
    answered: bool
    unretried: bool
    """It has a retry policy, and was tried only once since that does not take the error."""


def summary(error: BaseException, scrub: Callable[[str], str] = str) -> str:
    """It is scrubbed before it is cut, since half a secret would not be found."""
    return _cut(scrub(f"{type(error).__name__}: {message_of(error)}").removesuffix(": "), 500)


def message_of(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return "; ".join(
            f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}".removeprefix("``: ")
            for problem in error.errors()[:10]
        )
    try:
        return _TROUBLESHOOTING.sub("", str(error))
    except Exception:
        return ""


def post_mortem(
    error: BaseException,
    culprit: Culprit | None,
    writers: Callable[[str], list[str]],
    scrub: Callable[[str], str],
) -> Failure:
    """`writers` names the tasks of the last superstep that wrote a key."""
    return Failure(
        type=type(error).__name__,
        message=_cut(scrub(message_of(error))),
        node=culprit.name if culprit else None,
        hint=scrub(_hint(error, culprit, writers)),
        input=_cut(scrub(in_full(culprit.input))) if culprit else "",
        frames=tuple(
            CodeFrame(frame.filename, frame.lineno or 0, frame.name, scrub(frame.line or ""))
            for frame in _own_frames(error)
        ),
        traceback=_cut(scrub("".join(traceback.format_exception(error)))),
        answered=bool(culprit and culprit.answered),
    )


def keep_error(error: BaseException, scrub: Callable[[str], str]) -> dict[str, Any]:
    """Enough of an error to raise its like again after a restart."""

    def kept(value: object) -> object:
        return value if value is None or isinstance(value, int | float) else scrub(str(value))

    simple = {
        name: HIDDEN if is_named_secret(name, value) else kept(value)
        for name, value in vars(error).items()
        if isinstance(value, str | int | float | None)
    }
    return {"class": name_of(type(error)), "args": list(map(kept, error.args)), "fields": simple}


def revive_error(kept: Mapping[str, Any], kind: type | None = None) -> BaseException:
    kind = kind or find(kept["class"])
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        return Exception(*kept["args"])
    try:
        error = kind.__new__(kind, *kept["args"])  # Its `__init__` may want other arguments.
    except TypeError:
        return Exception(*kept["args"])
    error.args = tuple(kept["args"])
    vars(error).update(kept["fields"])
    return error


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The user's frames; for a graph that is installed as a package, all but the machinery's."""
    candidates = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _MACHINERY.match(frame.f_globals.get("__name__", ""))
        and (
            is_installed(file := frame.f_code.co_filename) or not file.startswith(STANDARD_LIBRARY)
        )
    ]
    own = [found for found in candidates if not is_installed(found[0].f_code.co_filename)]
    return traceback.StackSummary.extract(iter((own or candidates)[-_FRAME_LIMIT:]))


def _hint(
    error: BaseException, culprit: Culprit | None, writers: Callable[[str], list[str]]
) -> str:
    if hint := model_hint(error):
        return hint
    if _OTHER_LOOP.search(message_of(error)):
        return (
            "It uses something that belongs to another event loop, such as a client, a lock or a"
            " queue. Run it on that loop: use `await debugger.astart(...)` and `await"
            " run.aresume()` there, or let your program invoke it under `graphstep.watch()`."
        )
    if _OTHER_THREAD.search(message_of(error)):
        return (
            "It uses something that belongs to the thread that made it, and a stepped run has"
            " threads of its own. Open an SQLite connection with `check_same_thread=False`, or let"
            " your program invoke the graph under `graphstep.watch()`, which keeps its thread."
        )
    if isinstance(error, GraphRecursionError):
        return (
            "The graph used up its supersteps before it reached an end. Look for a loop whose way"
            " out is never taken, or raise `recursion_limit` in the config."
        )
    if isinstance(error, InvalidUpdateError) and (
        found := re.match(r"At key '(.*?)': Can receive only one", str(error))
    ):
        names = list(dict.fromkeys(writers(found[1])))
        who = listed(names) if len(names) > 1 else "Several tasks"
        return (
            f"{who} wrote `{found[1]}` in the same superstep, and it has no reducer to combine"
            " them. Give it one, such as `Annotated[list, operator.add]`."
        )
    if culprit is None:
        return ""
    if is_invalid_resume(error):
        return "The answer does not fit what was asked for. Retry, and it will ask again."
    if isinstance(error, KeyError) and error.args and str(error.args[0]) in culprit.unset_keys:
        return (
            f"`{culprit.name}` read `{error.args[0]}`, but nothing has set it: it is not in the"
            " input, and no earlier node wrote it. Add it to the input, or edit the state here"
            " and continue."
        )
    if culprit.unretried:
        return (
            f"`{culprit.name}` has a retry policy, but was tried only once: its `retry_on` does not"
            f" take {type(error).__name__}. The default leaves out TimeoutError, ValueError,"
            " RuntimeError and several others."
        )
    return ""


def _cut(text: str, limit: int = _TEXT_LIMIT) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… ({len(text) - limit:,} more characters)"
