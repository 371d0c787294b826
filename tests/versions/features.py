"""What the tests use that older versions lack. A test that comes to use it is skipped there.

`test_features.py` sees to it that the pinned versions lack none.
"""

import functools
import inspect
from importlib import import_module
from importlib.util import find_spec

import pytest

LACKING = set()


def lacks(what):
    pytest.skip(f"this version has no {what}")


class LackingLayer:
    """It may stand in a test's parameters, and skips the test once an agent is made with it."""

    def __init__(self, what):
        self._what = what

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        lacks(self._what)


def feature(module, name, instead=lacks):
    """A class, or where it is missing one that gives `instead(name)` for an instance."""
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        LACKING.add(name)
        return type(name, (), {"__new__": lambda *_, **__: instead(name)})


def has(owner, name):
    """Whether a function has a parameter, or a class has that or an attribute."""
    found = name in inspect.signature(owner).parameters or hasattr(owner, name)
    if not found:
        LACKING.add(f"{owner.__name__}'s {name}")
    return found


def need_all():
    """For a test of the gallery, which is written for the pinned versions."""
    if LACKING or not find_spec("deepagents"):
        lacks(min(LACKING, default="deepagents"))


def layer(kind, *arguments, **options):
    """A middleware with options that only some versions have."""
    if missing := [name for name in options if not has(kind, name)]:
        return LackingLayer(f"`{missing[0]}` in {kind.__name__}")
    return kind(*arguments, **options)


middleware = functools.partial(feature, "langchain.agents.middleware", instead=LackingLayer)

DeltaChannel = feature("langgraph.channels", "DeltaChannel")
ExtendedModelResponse = middleware("ExtendedModelResponse")
ModelRetryMiddleware = middleware("ModelRetryMiddleware")
NodeError = feature("langgraph.errors", "NodeError")
Overwrite = feature("langgraph.types", "Overwrite")
TimeoutPolicy = feature("langgraph.types", "TimeoutPolicy")
ToolErrorMiddleware = middleware("ToolErrorMiddleware")
TranscriptChannel = feature("langgraph.channels.transcript", "TranscriptChannel")

feature("langchain.agents.middleware.human_in_the_loop", "RespondDecision")
RESPOND = () if "RespondDecision" in LACKING else ("respond",)

RAISES_HANDLED_ERRORS_AGAIN = not hasattr(
    import_module("langgraph.pregel._executor"), "SKIP_RERAISE_SET"
)
"""Early in 1.2, an unbroken run raises a parallel task's handled error as it ends."""
