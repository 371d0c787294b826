"""Layers that LangChain does not ship. Their classes, in `snippets`, go into the source."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from graphstep.features.codegen.catalogue.layer import Layer
from graphstep.features.codegen.forms import Count, Line, Positive, Prose, ToolNames, setting


class Timer(Layer):
    """Times the whole run, and each model and tool call that passes through it."""

    class_name = title = "Timer"
    snippet = "timer"

    kind: str = "timer"


class DynamicPrompt(Layer):
    """Adds the user's role to the system prompt, and more once the conversation is long."""

    class_name = title = "DynamicPrompt"
    snippet = "dynamic_prompt"
    helpers = ("context",)

    kind: str = "dynamic_prompt"
    after: Count = setting(2, "Past so many messages")
    add: Prose = setting("Keep your answer brief.", "Add", widget="prose")


class ToolsByRole(Layer):
    """Offers some tools only when the run's context has a certain role."""

    class_name = title = "ToolsByRole"
    gist = "{role}"
    snippet = "tools_by_role"
    helpers = ("context",)
    fresh = ({"restricted": ["refund"]},)

    kind: str = "tools_by_role"
    restricted: Annotated[ToolNames, Field(min_length=1)] = setting(..., "Restrict")
    role: Line = setting("manager", "To the role", "Set `role` under Context, in the Input tab.")


class Guard(Layer):
    """Jumps to the end, with no model call, when the request has a forbidden word."""

    class_name = title = "Guard"
    gist = "{words}"
    snippet = "guard"

    kind: str = "guard"
    words: Annotated[list[Line], Field(min_length=1, max_length=100)] = setting(
        ["password"], "Forbidden words", "With commas between them.", widget="words"
    )
    reply: Prose = setting("I cannot help with that.", "Reply", widget="prose")


class FastTrack(Layer):
    """Jumps from the model's reply straight to the tools, when a call is a small one."""

    class_name = title = "FastTrack"
    gist = "up to {up_to}"
    snippet = "fast_track"

    kind: str = "fast_track"
    up_to: Count = setting(50, "Small means no number over")


class Trimmer(Layer):
    """Deletes all but the latest messages before each model call."""

    class_name = title = "Trimmer"
    gist = "keeps {keep}"
    snippet = "trimmer"

    kind: str = "trimmer"
    keep: Positive = setting(4, "Messages to keep")


KINDS = (Timer, DynamicPrompt, ToolsByRole, Guard, FastTrack, Trimmer)
