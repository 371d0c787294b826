"""The law's oracle: plain LangGraph, in a process that graphstep has never patched."""

import atexit
import functools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

OURS = str(Path(__file__).parents[1] / "graphstep")


@functools.cache
def _process():
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    atexit.register(pool.shutdown)
    return pool


def ask_oracle(function, *arguments):
    """What a function returns there. Its module must not start a debugger as it is imported."""
    return _process().submit(_untouched, function, *arguments).result()


def _untouched(function, *arguments):
    result = function(*arguments)
    assert patched() == []
    return result


def patched():
    """The names in LangGraph and LangChain that hold code of graphstep's."""
    libraries = [
        (name, module)
        for name, module in list(sys.modules.items())
        if name.startswith(("langgraph", "langchain"))
    ]
    found = []
    for name, module in libraries:
        classes = [v for v in vars(module).values() if isinstance(v, type) and v.__module__ == name]
        for owner in (module, *classes):
            found += [f"{owner.__name__}.{key}" for key, v in vars(owner).items() if _is_ours(v)]
    return found


def _is_ours(value):
    if type(value) is type(_is_ours):
        return value.__code__.co_filename.startswith(OURS)
    return type(value).__module__.startswith("graphstep.")
