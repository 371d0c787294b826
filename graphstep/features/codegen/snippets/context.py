"""The context of a run, for layers that depend on who is asking."""

from dataclasses import dataclass


@dataclass
class Context:
    """Who is asking. Pass it to a run as `context=Context(role="manager")`."""

    role: str = "customer"
