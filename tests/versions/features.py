"""What the tests use that older versions lack. A test that comes to use it is skipped there.

`test_features.py` sees to it that the pinned versions lack none.
"""

import functools
import inspect
from importlib import import_module

import pytest

LACKING = set()


def lacks(what):
    pytest.skip(f"this version has no {what}")


def feature(module, name):
    """A class. Where it, or an option that a test gives it, is missing, that test is skipped."""
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        LACKING.add(name)
        return type(name, (), {"__new__": lambda *_, **__: lacks(name)})


def has(owner, name):
    """Whether a function has a parameter, or a class has that or an attribute."""
    found = name in inspect.signature(owner).parameters or hasattr(owner, name)
    if not found:
        LACKING.add(f"{owner.__name__}'s {name}")
    return found


def need(owner, *names):
    for name in names:
        if not has(owner, name):
            lacks(f"`{name}` in {owner.__name__}")


def with_options(kind, *arguments, **options):
    need(kind, *options) if kind.__name__ not in LACKING else lacks(kind.__name__)
    return kind(*arguments, **options)


middleware = functools.partial(feature, "langchain.agents.middleware")

DeltaChannel = feature("langgraph.channels", "DeltaChannel")
ExtendedModelResponse = middleware("ExtendedModelResponse")
ModelRetryMiddleware = middleware("ModelRetryMiddleware")
NodeError = feature("langgraph.errors", "NodeError")
Overwrite = feature("langgraph.types", "Overwrite")
TimeoutPolicy = feature("langgraph.types", "TimeoutPolicy")
ToolErrorMiddleware = middleware("ToolErrorMiddleware")
TranscriptChannel = feature("langgraph.channels.transcript", "TranscriptChannel")
