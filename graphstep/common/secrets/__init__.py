"""The one place that judges what is a secret, and takes secrets out of what is kept or sent.

It needs only the standard library, so the app may import it too.
"""

from graphstep.common.secrets.judging import (
    holds_secret,
    is_named_secret,
    is_secret,
    is_wrapped_secret,
    named_parts,
    secrets_in,
    secrets_of_variables,
)
from graphstep.common.secrets.logs import scrubbed_logger
from graphstep.common.secrets.names import is_secret_name, words_of
from graphstep.common.secrets.scrubbing import HIDDEN, Secrets

__all__ = [
    "HIDDEN",
    "Secrets",
    "holds_secret",
    "is_named_secret",
    "is_secret",
    "is_secret_name",
    "is_wrapped_secret",
    "named_parts",
    "scrubbed_logger",
    "secrets_in",
    "secrets_of_variables",
    "words_of",
]
