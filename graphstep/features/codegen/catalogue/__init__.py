"""Every middleware class that LangChain exports, and some of our own, as kinds of layer."""

from __future__ import annotations

from graphstep.features.codegen.catalogue import context, custom, reliability, safety, tools
from graphstep.features.codegen.catalogue.layer import Layer

GROUPS: dict[str, tuple[type[Layer], ...]] = {
    "Safety": safety.KINDS,
    "Limits and failures": reliability.KINDS,
    "Context and models": context.KINDS,
    "Tools": tools.KINDS,
    "Custom": custom.KINDS,
}
KINDS: dict[str, type[Layer]] = {
    kind.model_fields["kind"].default: kind for group in GROUPS.values() for kind in group
}
