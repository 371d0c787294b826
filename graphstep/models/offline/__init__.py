"""A rule-based chat model that needs no key and no network.

This package imports nothing but LangChain, and its own modules by relative name, so that it
can be copied into another project.
"""

from .faults import Fault, failing
from .model import OfflineModel

__all__ = ["Fault", "OfflineModel", "failing"]
