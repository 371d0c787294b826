"""Stacks for tests, and what their agents do."""

from dataclasses import dataclass, field

from langchain_core.callbacks import BaseCallbackHandler

from graphstep.features.codegen.catalogue import KINDS
from graphstep.features.codegen.stack import DEMO_TOOLS, read_stack
from graphstep.features.middleware.stacks.loading import build_agent


def stack(*layers, **rest):
    return {"version": 1, "tools": list(DEMO_TOOLS), "layers": list(layers), **rest}


def layer(kind, **settings):
    """A layer as the catalogue first offers it."""
    return {**KINDS[kind].describe("").fresh[0], **settings}


@dataclass
class Seen(BaseCallbackHandler):
    calls: list = field(default_factory=list)
    """Each model call's model, messages and offered tools."""
    tools: list = field(default_factory=list)
    state: dict = field(default_factory=dict)

    __hash__ = object.__hash__

    def on_chat_model_start(self, serialized, messages, *, invocation_params, **_):
        offered = [tool["function"]["name"] for tool in invocation_params.get("tools", ())]
        text = "\n".join(message.text for message in messages[0])
        self.calls.append((invocation_params["model_name"].split(" (")[0], text, offered))

    def on_tool_start(self, serialized, input_str, **_):
        self.tools.append(serialized["name"])

    @property
    def models(self):
        return [model for model, _, _ in self.calls]

    @property
    def answer(self):
        return self.state["messages"][-1].text

    def read_by(self, model):
        return "\n".join(text for name, text, _ in self.calls if name == model)


def run(document, request=None, context=None):
    """Run a request, or else the stack's first example."""
    read, seen = read_stack(document), Seen()
    given = {"messages": [request]} if request else read.examples[0].input
    seen.state = build_agent(read).invoke(given, {"callbacks": [seen]}, context=context)
    return seen
