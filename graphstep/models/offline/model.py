"""The offline model as LangChain sees it: tools, streaming, a profile and token counts."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import tool_call, tool_call_chunk
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from .faults import Fault
from .planning import Tool
from .rules import decide

_CHARACTERS_PER_TOKEN = 4
_REFUSAL = "I cannot help with that (a simulated fault)."


def _profile() -> dict[str, Any]:
    return {
        "max_input_tokens": 128_000,
        "max_output_tokens": 4_096,
        "tool_calling": True,
        "tool_choice": True,
        "structured_output": True,
    }


class OfflineModel(BaseChatModel):
    """Answers by rules. Its reply depends on the messages and the bound tools alone."""

    model_name: str = "offline (rule-based)"
    profile: Any = Field(default_factory=_profile, exclude=True)
    fault: Fault | None = None
    endless_tool_calls: bool = False
    """Call a tool again wherever it would have answered."""

    @property
    def _llm_type(self) -> str:
        return "offline-rule-based"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        switched_on = {
            "fault": self.fault and repr(self.fault),
            "endless_tool_calls": self.endless_tool_calls,
        }
        return {"model_name": self.model_name} | {k: v for k, v in switched_on.items() if v}

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        if tool_choice:
            kwargs["tool_choice"] = tool_choice
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def get_num_tokens(self, text: str) -> int:
        """An estimate. The inherited method would download a tokenizer."""
        return -(-len(text) // _CHARACTERS_PER_TOKEN)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, kwargs))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages, kwargs)
        if isinstance(reply.content, list):  # a refusal
            yield ChatGenerationChunk(message=AIMessageChunk(content=reply.content))
        text = reply.content if isinstance(reply.content, str) else ""
        for piece in re.findall(r"(?s)\s*[!-~]+|.", text):  # a word, or one other character
            yield ChatGenerationChunk(message=AIMessageChunk(content=piece))
        calls = [
            tool_call_chunk(
                name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=n
            )
            for n, call in enumerate(reply.tool_calls)
        ]
        last = AIMessageChunk(
            content="",
            tool_call_chunks=calls,
            usage_metadata=reply.usage_metadata,
            response_metadata=reply.response_metadata,
            chunk_position="last",
        )
        yield ChatGenerationChunk(message=last)

    def _reply(self, messages: list[BaseMessage], settings: dict[str, Any]) -> AIMessage:
        _refuse_orphans(messages)
        digest = _digest(messages)
        refuses = self.fault and self.fault.strike(f"The model {self.model_name}", digest)
        bound = settings.get("tools") or []
        outcome = decide(
            messages,
            [Tool.from_openai(each["function"]) for each in bound if "function" in each],
            choice=_tool_choice(settings.get("tool_choice")),
            schema=_response_schema(settings.get("response_format")),
            endless=self.endless_tool_calls,
        )
        if refuses:
            reply = AIMessage([{"type": "refusal", "refusal": _REFUSAL}])
        elif isinstance(outcome, str):
            reply = AIMessage(outcome)
        else:
            wanted = outcome[:1] if settings.get("parallel_tool_calls") is False else outcome
            calls = [
                tool_call(name=call.name, args=call.args, id=f"call_{digest}_{number}")
                for number, call in enumerate(wanted, 1)
            ]
            reply = AIMessage("", tool_calls=calls)
        read = count_tokens_approximately(messages)
        read += self.get_num_tokens(json.dumps(bound)) if bound else 0
        written = count_tokens_approximately([reply])
        reply.usage_metadata = UsageMetadata(
            input_tokens=read, output_tokens=written, total_tokens=read + written
        )
        reply.response_metadata = {
            "model_name": self.model_name,
            "finish_reason": "tool_calls" if reply.tool_calls else "stop",
        }
        return reply


def _refuse_orphans(messages: list[BaseMessage]) -> None:
    """Refuse what a real provider would: a tool's result that follows no call of it."""
    open_calls: set[str | None] = set()
    for message in messages:
        if isinstance(message, AIMessage):
            open_calls = {call["id"] for call in message.tool_calls}
            open_calls |= {call["id"] for call in message.invalid_tool_calls}
        elif not isinstance(message, ToolMessage):
            open_calls = set()
        elif message.tool_call_id not in open_calls:
            raise ValueError(
                f"The tool message for call {message.tool_call_id!r} does not follow an AI message"
                " that made that call. Check that `messages` has the `add_messages` reducer, and"
                " that no trimming separates a call from its result."
            )


def _digest(messages: list[BaseMessage]) -> str:
    """A name for a conversation so far. Message ids are random, so they are left out."""
    said = [(each.type, each.text, getattr(each, "tool_call_id", "")) for each in messages]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:10]


def _tool_choice(choice: Any) -> str:
    """`auto`, `none`, `any` or a tool's name, from any of the ways to write those."""
    if isinstance(choice, dict):
        return str(choice.get("function", choice).get("name", "any"))
    return "any" if choice in (True, "required") else choice or "auto"


def _response_schema(response_format: Any) -> dict[str, Any] | None:
    if isinstance(response_format, type):
        return dict(convert_to_openai_tool(response_format)["function"]["parameters"])
    if isinstance(response_format, dict) and response_format.get("type") != "text":
        return dict(response_format.get("json_schema", {}).get("schema", {"type": "object"}))
    return None
