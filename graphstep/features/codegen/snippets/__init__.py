"""Code that is copied into a stack's source. It imports nothing of ours, but other snippets."""

from functools import cache
from importlib.resources import files


@cache
def snippet(name: str) -> str:
    return files(__name__).joinpath(f"{name}.py").read_text(encoding="utf-8")
