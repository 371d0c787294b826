"""A model's reply with all that its caller heard of it, in a form that can be played again."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

from langchain_core.messages import AIMessageChunk, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field

Way: TypeAlias = Literal["invoke", "stream", "events"]
"""How the model was called. Under `invoke`, only callbacks hear the pieces of a reply."""
Piece: TypeAlias = str | dict[str, Any]
"""A text is a chunk like the one before, but for its content. A dict has one of these:

- `chunk`: the fields in which a chunk differs from the one before;
- `token`, with a `message` and its `generation_info`, for what is no ordinary chunk;
- `event`: an event of LangChain's streaming protocol.
"""

_BLANK: dict[str, Any] = {**vars(AIMessageChunk(content="")), "generation_info": None}


class Reply(ChatResult):
    way: Way = "invoke"
    pieces: list[Piece] = Field(default_factory=list)
    partial: bool = False
    """Whether the caller stopped reading before the end."""

    @classmethod
    def of(cls, result: ChatResult, **fields: Any) -> Reply:
        return result if isinstance(result, cls) else cls.model_construct(**dict(result), **fields)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Reply:
        """The reverse of `record`. Only `replies` has to be there."""
        messages = record["replies"]
        infos = record.get("generation_info") or [None] * len(messages)
        generations = [
            (ChatGenerationChunk if isinstance(message, AIMessageChunk) else ChatGeneration)(
                message=message, generation_info=info
            )
            for message, info in zip(messages, infos, strict=True)
        ]
        fields = {name: record[name] for name in cls.model_fields if name in record}
        return cls.model_validate(fields | {"generations": generations})

    def record(self) -> dict[str, Any]:
        """Its messages, and whatever else it has, as a dict to store."""
        infos = [generation.generation_info for generation in self.generations]
        more = {
            "generation_info": any(info is not None for info in infos) and infos,
            "way": bool(self.pieces) and self.way,
            "pieces": self.pieces or False,
            "partial": self.partial,
            "llm_output": self.llm_output is not None and self.llm_output,
        }
        messages = [generation.message for generation in self.generations]
        return {"replies": messages} | {k: v for k, v in more.items() if v is not False}

    def result(self) -> ChatResult:
        return ChatResult(generations=self.generations, llm_output=self.llm_output)

    def heard(self, way: Way) -> Iterator[tuple[Any, ChatGenerationChunk | None] | dict[str, Any]]:
        """Each event, and each token with its chunk, that a caller who asks this way gets."""
        fields = dict(_BLANK)
        for piece in self.pieces if way == self.way else ():
            if isinstance(piece, str) or "chunk" in piece:
                fields |= {"content": piece} if isinstance(piece, str) else piece["chunk"]
                own = copy.deepcopy(fields)
                info = own.pop("generation_info")
                chunk = ChatGenerationChunk(message=AIMessageChunk(**own), generation_info=info)
                yield chunk.message.content, chunk
            elif "event" in piece:
                yield copy.deepcopy(piece["event"])
            else:
                parts = copy.deepcopy(piece)
                token = parts.pop("token")
                yield token, ChatGenerationChunk(**parts) if parts else None

    def as_one_chunk(self) -> ChatGenerationChunk:
        """For a caller who streams a reply that was typed, or that came whole."""
        first = self.generations[0]
        fields = {name: value for name, value in first.message if name in _BLANK and name != "type"}
        fields["chunk_position"] = "last"
        message = AIMessageChunk(**copy.deepcopy(fields))
        return ChatGenerationChunk(message=message, generation_info=first.generation_info)


class Tape:
    """Takes down the pieces of a reply as they come, before a reader can change them."""

    def __init__(self, way: Way) -> None:
        self.way: Way = way
        self.pieces: list[Piece] = []
        self._last = dict(_BLANK)

    def add_token(self, token: Any, chunk: Any) -> None:
        message = getattr(chunk, "message", None)
        if type(message) is not AIMessageChunk or token != message.content:
            parts = message and {"message": message, "generation_info": chunk.generation_info}
            self.pieces.append(copy.deepcopy({"token": token, **(parts or {})}))
            return
        fields = {**vars(message), **(message.model_extra or {})}
        fields["generation_info"] = chunk.generation_info
        if message.tool_call_chunks:  # A chunk works these out again.
            fields |= {"tool_calls": [], "invalid_tool_calls": []}
        changed = {name: value for name, value in fields.items() if value != self._last.get(name)}
        self._last |= (changed := copy.deepcopy(changed))
        is_text = isinstance(token, str) and changed.keys() <= {"content"}
        self.pieces.append(token if is_text else {"chunk": changed})

    def add_event(self, event: Mapping[str, Any]) -> None:
        self.pieces.append({"event": copy.deepcopy(event)})

    def reply(self, result: ChatResult) -> Reply:
        return Reply.of(result, way=self.way, pieces=self.pieces)

    def streamed_reply(self, *, partial: bool) -> Reply:
        """The reply that the pieces add up to."""
        reply = Reply(generations=[], way=self.way, pieces=self.pieces, partial=partial)
        heard = list(reply.heard(self.way))
        if self.way == "events":
            whole = _sum_of_events([each for each in heard if isinstance(each, dict)])
        else:
            first, *rest = (each[1] for each in heard if isinstance(each, tuple) and each[1])
            total = first + rest
            whole = ChatGeneration(
                message=message_chunk_to_message(total.message),
                generation_info=total.generation_info,
            )
        reply.generations.append(whole)
        return reply


def _sum_of_events(events: list[Any]) -> ChatGeneration:
    # Only the versions that send such events have this module.
    from langchain_core.language_models.chat_model_stream import ChatModelStream

    stream = ChatModelStream()
    for event in events:
        stream.dispatch(event)
    if not stream.done:
        stream.dispatch({"event": "message-finish"})
    return ChatGeneration(message=stream.output_message or AIMessageChunk(content=""))
