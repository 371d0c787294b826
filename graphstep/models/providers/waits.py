"""Hearing that a provider's client is waiting before it tries a request again."""

from __future__ import annotations

import functools
import logging
import sys
import time
from collections.abc import Callable
from typing import Any

from graphstep.models.providers.billing import charge_retry

# These clients sleep inside the call, for up to two minutes, and say so only in their log.
_LOGGERS = ("openai._base_client", "anthropic._base_client", "groq._base_client")


def hear_waits(listener: Callable[[float], None]) -> None:
    """Tell the listener the seconds of each wait, on the thread or in the task that waits.

    A handler would need the loggers' level lowered, and that would fill the user's own log.
    """
    for logger in map(logging.getLogger, _LOGGERS):
        logger.info = functools.partial(_info, logger, listener)  # type: ignore[method-assign]


def wait_notice(seconds: float) -> str:
    again = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
    return f"The provider is busy or did not answer. Next try after {seconds:.0f} s, at {again}."


def _info(
    logger: logging.Logger,
    listener: Callable[[float], None],
    message: object,
    *values: object,
    **options: Any,
) -> None:
    if logger.isEnabledFor(logging.INFO):
        logging.Logger.info(logger, message, *values, **{"stacklevel": 2, **options})
    if str(message).startswith("Retrying request"):
        charge_retry(sys.exception())
        seconds = next((value for value in values if isinstance(value, int | float)), 0)
        if seconds >= 1:  # A shorter one is over before it can be read.
            listener(seconds)
