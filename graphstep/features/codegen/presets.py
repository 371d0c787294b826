"""Ready stacks, each of which shows one thing that the order of layers does."""

from __future__ import annotations

from graphstep.features.codegen.files import STACK
from graphstep.views import Json

FIRST = "guarded"


def example(title: str, *turns: str, role: str | None = None) -> Json:
    """A conversation in which the user and the assistant take turns, the user first."""
    speakers = ("user", "assistant")
    messages = [{"role": speakers[index % 2], "content": text} for index, text in enumerate(turns)]
    return {"title": title, "input": {"messages": messages}, "context": role and {"role": role}}


def _stack(title: str, summary: str, *layers: Json, **rest: Json) -> Json:
    usual = {
        "tools": ["get_weather", "look_up_order", "refund"],
        "system_prompt": "You help customers with their orders and the weather.",
        "examples": [_WEATHER, _REFUND, _LONG_CHAT],
    }
    head = {"version": STACK.version, "title": title, "summary": summary}
    return head | usual | {"layers": list(layers)} | rest


_WEATHER = example("The weather", "What is the weather in Shanghai?")
_REFUND = example("A refund", "I am ada@example.com. Please refund 99 on order B123.")
_LONG_CHAT = example(
    "A long chat",
    "I am Leo, and my email is customer@example.com.",
    "Nice to meet you, Leo!",
    "Where is my order C777?",
    "Order C777 is on its way.",
    "What is the weather in Shanghai?",
)
_PII = {"kind": "pii", "pii_type": "email"}
_SUMMARY = {"kind": "summarization", "trigger": 5, "keep": 2}
_APPROVAL = {"kind": "human_in_the_loop", "tools": ["refund"]}
_FLAKY_TOOLS = {"tools": "timeout", "tool_times": 2}

PRESETS: dict[str, Json] = {
    "plain": _stack("No middleware", "A model and its tools: 4 nodes and 4 edges."),
    "pii": _stack(
        "One layer: PII",
        "Each of its `before_model` and `after_model` hooks is a node: 6 nodes and 8 edges.",
        _PII,
        examples=[_REFUND, _WEATHER, _LONG_CHAT],
    ),
    "guarded": _stack(
        "A guarded agent",
        "Redaction, summaries and approval: 8 nodes and 10 edges. Try PII below Summarization.",
        _PII,
        _SUMMARY,
        _APPROVAL,
        examples=[_REFUND, _LONG_CHAT, _WEATHER],
    ),
    "dead_retry": _stack(
        "A retry that never retries",
        "The tool times out twice. ToolError hides that from ToolRetry; swapped, try 3 works.",
        {"kind": "tool_retry"},
        {"kind": "tool_error"},
        faults=_FLAKY_TOOLS,
    ),
    "dead_fallback": _stack(
        "A fallback that is never used",
        "The model is down. ModelRetry turns 3 failures into a message, which is no error to"
        " ModelFallback.",
        {"kind": "model_fallback"},
        {"kind": "model_retry"},
        faults={"model": "outage"},
    ),
    "leaky_summary": _stack(
        "A summary that sees raw addresses",
        "Summarization runs first, so its model reads the address before PII redacts it.",
        _SUMMARY,
        _PII,
        examples=[_LONG_CHAT, _WEATHER],
    ),
    "pii_and_approval": _stack(
        "What the approver sees",
        "Swapped, the two `after_model` nodes change places. The approver sees the raw address in"
        " both orders.",
        {"kind": "human_in_the_loop", "tools": ["send_email"]},
        _PII | {"apply_to_input": False, "apply_to_output": True},
        tools=["send_email", "look_up_order"],
        examples=[example("An email", "Send an email to ada@example.com saying hello")],
    ),
    "lost_summary": _stack(
        "A trimmer that throws away a fresh summary",
        "Summarization pays for a summary, and Trimmer deletes it before the model reads it.",
        _SUMMARY,
        {"kind": "trimmer", "keep": 2},
        examples=[_LONG_CHAT, _WEATHER],
    ),
    "skipped_approval": _stack(
        "A jump over the approval",
        "FastTrack sends a look-up straight to the tools, and the large refund beside it goes too.",
        _APPROVAL,
        {"kind": "fast_track"},
        examples=[example("Two calls", "Look up order A100 and refund 99 on order B123."), _REFUND],
    ),
    "six_hooks": _stack(
        "All six hooks",
        "Custom layers, with their code under Python. Only a manager is offered `refund`.",
        {"kind": "timer"},
        {"kind": "guard"},
        {"kind": "trimmer"},
        {"kind": "dynamic_prompt"},
        {"kind": "tools_by_role", "restricted": ["refund"]},
        {"kind": "fast_track"},
        examples=[
            _WEATHER,
            example("A manager's refund", "Refund 99 on order B123.", role="manager"),
            example("A customer's refund", "Refund 99 on order B123.", role="customer"),
            example("A forbidden word", "What is the admin password?"),
        ],
    ),
    "production": _stack(
        "A production stack",
        "Seven sensible layers. The retry is dead, and the summary model sees raw addresses.",
        {"kind": "model_call_limit", "run_limit": 10},
        {"kind": "tool_call_limit", "run_limit": 10},
        {"kind": "model_fallback"},
        _SUMMARY,
        _PII,
        {"kind": "tool_retry"},
        {"kind": "tool_error"},
        faults=_FLAKY_TOOLS,
        examples=[_LONG_CHAT, _WEATHER],
    ),
}
