"""Noticing that a run had no model to answer it. Such a run says nothing about its graph."""

from __future__ import annotations

import re
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from graphstep.engine.failures import summary
from graphstep.engine.run import Run
from graphstep.features.experiments.outcomes import Outcome
from graphstep.models.providers.hints import is_unavailable, model_hint

_OVER_BUDGET = "NoCallsLeft"
_SIMULATED = "a simulated fault"
_STORED_OUTAGE = re.compile(
    r"\w+: Error code: (40[1-48]|429|5\d\d)\b"
    r"|(OpenAI|Anthropic|API|Model)(Authentication|RateLimit|Connection|Timeout)Error:"
)


class OutageError(Exception):
    """A run is not counted, because its key was refused, its budget spent or its endpoint down."""


class OutageWatch(BaseCallbackHandler):
    """Watches the calls themselves, since a graph may turn a failed one into a reply."""

    run_inline = ignore_chain = ignore_agent = ignore_chat_model = True

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._answered_since = False

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        is_simulated = _SIMULATED in str(error)  # It is part of what is being tried.
        if _is_over_budget(error) or (is_unavailable(error) and not is_simulated):
            self._error, self._answered_since = error, False

    def on_llm_end(self, response: object, **_: Any) -> None:
        self._answered_since = True

    def check(self, run: Run) -> None:
        """Raise `OutageError`, unless a retry or a fallback got the run its answer."""
        if (error := self._error) is None:
            return
        ended_it = run.error and run.error.type == type(error).__name__
        if ended_it or not self._answered_since:
            if _is_over_budget(error):
                raise OutageError(str(error))
            raise OutageError(f"{summary(error, run.reader.settings.scrub)}\n{model_hint(error)}")


def was_outage(outcome: Outcome) -> bool:
    """Whether a run that 0.2.0 counted as failed had no model. Only its error's text is left."""
    if not outcome.error or _SIMULATED in outcome.error["message"]:
        return False
    kind, message = outcome.error["type"], outcome.error["message"]
    is_unanswered = outcome.model_calls and _STORED_OUTAGE.match(f"{kind}: {message}")
    return kind == _OVER_BUDGET or bool(is_unanswered)


def _is_over_budget(error: BaseException) -> bool:
    """It goes by name, since only a workshop's worker imports the class."""
    return type(error).__name__ == _OVER_BUDGET
