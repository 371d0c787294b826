"""graphstep's own log, whose errors may come from the user's code and quote a secret."""

from __future__ import annotations

import logging

from graphstep.common.secrets.scrubbing import Secrets


def scrubbed_logger(name: str) -> logging.Logger:
    """As `logging.getLogger`, but no handler gets to see a secret."""
    logger = logging.getLogger(name)
    logger.addFilter(_scrub)
    return logger


def _scrub(record: logging.LogRecord) -> bool:
    text = Secrets.of_process().scrub(logging.Formatter().format(record))
    record.msg, record.args, record.exc_info, record.exc_text = text, None, None, None
    return True
