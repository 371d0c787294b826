"""Layers that keep data from the model, and the model from acting alone."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from graphstep.features.codegen.catalogue.layer import CLASSIFIER, Layer
from graphstep.features.codegen.catalogue.patterns import checked_pattern
from graphstep.features.codegen.forms import Line, ToolNames, refusal, setting
from graphstep.features.codegen.python import Call, Pattern

_BUILT_IN = ("email", "credit_card", "ip", "mac_address", "url")
_DECISIONS = ["approve", "edit", "reject", "respond"]

# It becomes part of a node's name, where LangGraph refuses some punctuation.
_TypeName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w{1,40}$")]
_Regex = Annotated[str, StringConstraints(max_length=500), AfterValidator(checked_pattern)]
_Decisions = Annotated[list[Literal["approve", "edit", "reject", "respond"]], Field(min_length=1)]


class PII(Layer):
    """Finds one type of personal data, and redacts, masks, hashes or blocks it."""

    class_name = "PIIMiddleware"
    title = "PII"
    gist = "{strategy}"
    named_by = "pii_type"
    fresh = (
        {"pii_type": "email"},
        {"pii_type": "credit_card", "strategy": "mask"},
        {"pii_type": "ip", "strategy": "hash"},
        {"pii_type": "phone", "detector": r"\b\d{3}[ -]?\d{3,4}[ -]?\d{4}\b"},
        {"pii_type": "url"},
        {"pii_type": "mac_address"},
    )

    kind: str = "pii"
    pii_type: _TypeName = setting(..., "Type", f"{', '.join(_BUILT_IN)}, or a name of your own.")
    detector: _Regex | None = setting(
        None, "Pattern", "A regular expression.", widget="code", blank="the built-in detector"
    )
    strategy: Literal["redact", "mask", "hash", "block"] = setting("redact", "Strategy")
    apply_to_input: bool = setting(True, "In the user's messages")
    apply_to_output: bool = setting(False, "In the model's replies")
    apply_to_tool_results: bool = setting(False, "In tool results")

    @model_validator(mode="after")
    def _has_detector(self) -> Self:
        if self.detector is None and self.pii_type not in _BUILT_IN:
            known = ", ".join(_BUILT_IN)
            raise refusal("detector", f"`{self.pii_type}` needs a pattern. Only {known} do not.")
        return self

    def code(self) -> Call:
        detector = self.detector and Pattern(self.detector)
        return self.call(self.pii_type, detector=detector, **self.settings("pii_type", "detector"))


class HumanInTheLoop(Layer):
    """Pauses before chosen tools run, for a person to approve, edit, reject or answer."""

    class_name = "HumanInTheLoopMiddleware"
    title = "HumanInTheLoop"
    gist = "{tools}"
    fresh = ({"tools": ["refund"]},)

    kind: str = "human_in_the_loop"
    tools: Annotated[ToolNames, Field(min_length=1)] = setting(..., "Ask before")
    decisions: _Decisions = setting(_DECISIONS, "The person may")
    interrupt_mode: Literal["batched", "per_call"] = setting(
        "batched", "Pause", "Once for all the calls of a reply, or once for each."
    )
    description_prefix: Line = setting("Tool execution requires approval", "Heading")

    def code(self) -> Call:
        allowed = set(self.decisions) == set(_DECISIONS) or {"allowed_decisions": self.decisions}
        others = self.settings("tools", "decisions")
        return self.call(interrupt_on=dict.fromkeys(self.tools, allowed), **others)


class AutoMode(Layer):
    """Has a classifier block the tool calls that look risky, without asking anyone."""

    class_name = "AutoModeMiddleware"
    title = "AutoMode"
    gist = "{tools}"
    fresh = ({"tools": ["refund"]},)

    kind: str = "auto_mode"
    tools: Annotated[ToolNames, Field(min_length=1)] = setting(
        ..., "Judge calls of", "The rule-based classifier blocks any amount of 1,000 or more."
    )

    def code(self) -> Call:
        return self.call(tools=self.tools, classifier=CLASSIFIER)


KINDS = (PII, HumanInTheLoop, AutoMode)
