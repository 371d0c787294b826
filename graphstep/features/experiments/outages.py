"""Noticing that a run had no model to answer it. Such a run says nothing about its graph."""

from __future__ import annotations

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from graphstep.engine.failures import summary
from graphstep.engine.run import Run
from graphstep.features.experiments.outcomes import Outcome
from graphstep.models.providers.hints import is_unavailable, model_hint
from graphstep.models.providers.outages import OVER_BUDGET, SIMULATED, reads_as_outage


class OutageError(Exception):
    """A run is not counted, because its key was refused, its budget spent or its endpoint down."""


class OutageWatch(BaseCallbackHandler):
    """Watches the calls themselves, since a graph may turn a failed one into a reply."""

    run_inline = ignore_chain = ignore_agent = ignore_chat_model = True

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._answered_since = False

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        if _is_over_budget(error) or (is_unavailable(error) and SIMULATED not in str(error)):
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
    if not outcome.error:
        return False
    kind, message = outcome.error["type"], outcome.error["message"]
    return kind == OVER_BUDGET or bool(
        outcome.model_calls and reads_as_outage(f"{kind}: {message}")
    )


def _is_over_budget(error: BaseException) -> bool:
    return type(error).__name__ == OVER_BUDGET
