"""The worker's half of `Lines`."""

from __future__ import annotations

import concurrent.futures
import contextvars
import inspect
import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import uuid4
from weakref import WeakKeyDictionary

from graphstep.analysis import variables
from graphstep.common.line_views import Call, Excerpt, Exchange, Frames
from graphstep.common.secrets import Secrets
from graphstep.common.threads import fulfil_in_thread
from graphstep.engine.failures import summary
from graphstep.engine.lines.call_stack import CallStack, StackFrame
from graphstep.engine.lines.files import can_pause_in, files_meant, is_own, text_of
from graphstep.engine.lines.statements import pausing_lines
from graphstep.engine.run import Run
from graphstep.errors import RunStateError
from graphstep.structure.reach import reach_all, user_functions
from graphstep.structure.source import node_sources
from graphstep.views import Source
from graphstep.worker.host import Host

_KEPT = 64
_MOST_EXCHANGES = 30
_MOST_VARIABLES = 200
_REPLY_SECONDS = 2.0
_LINES_AROUND = 10


@dataclass
class _Pause:
    secrets: Secrets
    key: str = field(default_factory=lambda: uuid4().hex)
    console: list[Exchange] = field(default_factory=list)


class LineService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._files = lru_cache(_KEPT)(self._find_files)
        self._pauses: WeakKeyDictionary[CallStack, _Pause] = WeakKeyDictionary()

    def node_code(self, graph_id: str, node: str) -> tuple[Excerpt, ...]:
        return tuple(map(_excerpt, node_sources(self._host.compiled(graph_id), node)))

    def files(self, graph_id: str) -> tuple[str, ...]:
        return self._files(graph_id)

    def _find_files(self, graph_id: str) -> tuple[str, ...]:
        functions = user_functions(reach_all(self._host.compiled(graph_id)))
        return tuple(sorted(filter(is_own, {each.__code__.co_filename for each in functions})))

    def file(self, graph_id: str, file: str) -> Excerpt | None:
        self._host.compiled(graph_id)
        if not (file.endswith(".py") and file in files_meant(file) and (text := text_of(file))):
            return None
        return _excerpt(Source(file, 1, text), is_whole=True)

    def frames(
        self, run_id: str, chosen: int = 0, watches: Sequence[str] = (), whole: str = ""
    ) -> Frames | None:
        with self._host.using(run_id) as run:
            if (stack := _stack_of(run)) is None:
                return None
            chosen = chosen if 0 <= chosen < len(stack.frames) else 0
            frame, pause = stack.frames[chosen], self._pause(run, stack)
            own = list(frame.variables().items())[:_MOST_VARIABLES]
            secrets = pause.secrets
            return Frames(
                pause.key,
                tuple(Call(each.function, each.file, each.line) for each in stack.frames),
                chosen,
                _excerpt(_function_of(frame)),
                tuple(variables.variable(*each, secrets, whole=each[0] == whole) for each in own),
                tuple(variables.watched(w, frame, secrets, whole=w == whole) for w in watches),
                tuple(pause.console[-_MOST_EXCHANGES:]),
            )

    def evaluate(self, run_id: str, key: str, chosen: int, typed: str) -> None:
        with self._host.using(run_id) as run:
            stack = _stack_of(run)
            if stack is None or (pause := self._pause(run, stack)).key != key:
                raise RunStateError("The run has moved on, so that was not run. Send it again.")
            secrets, context = pause.secrets, contextvars.copy_context()
            pause.console.append(asked := Exchange(secrets.scrub(typed), is_running=True))

        def work() -> None:
            output, is_error = io.StringIO(), False
            try:
                value = context.run(run.evaluate, typed, chosen, output=output)
                variables.learn_secrets(stack, secrets)
                reply = "" if value is None else variables.console_reply(typed, value, secrets)
            except BaseException as error:
                reply, is_error = summary(error, secrets.scrub), True
            reply = (variables.scrubbed(output.getvalue(), secrets) + reply).rstrip()
            pause.console[pause.console.index(asked)] = Exchange(
                secrets.scrub(typed), reply, is_error
            )
            run.touch()

        done: concurrent.futures.Future[None] = concurrent.futures.Future()
        fulfil_in_thread(done, work)
        concurrent.futures.wait([done], _REPLY_SECONDS)

    def _pause(self, run: Run, stack: CallStack) -> _Pause:
        if stack not in self._pauses:
            secrets = Secrets(run.reader.settings.secrets)
            variables.learn_secrets(stack, secrets)
            self._pauses.setdefault(stack, _Pause(secrets))
        return self._pauses[stack]


def _stack_of(run: Run) -> CallStack | None:
    with run.reader:
        stack = run.reader.call_stack()
    return stack if stack and stack.frames else None


def _function_of(frame: StackFrame) -> Source:
    """For code that is in no function, the lines around its place."""
    lines = text_of(frame.file).split("\n")
    first = max(1, frame.line - _LINES_AROUND)
    shown = "\n".join(lines[first - 1 : frame.line + _LINES_AROUND])
    if frame.function.isidentifier() and len(lines) > 1:
        first = frame.frame.f_code.co_firstlineno
        shown = "".join(inspect.getblock([f"{line}\n" for line in lines[first - 1 :]]))
    return Source(frame.file, first, textwrap.dedent(shown))


def _excerpt(source: Source, *, is_whole: bool = False) -> Excerpt:
    text = text_of(source.file) if can_pause_in(source.file) else ""
    pausing = pausing_lines(text)
    # The note above LangChain's call of the model is in no file.
    numbered = enumerate(source.text.split("\n"), source.first_line)
    own = frozenset(n for n, line in numbered if n in pausing and not line.startswith("#"))
    return Excerpt(source.file, source.first_line, source.text, own, is_whole)
