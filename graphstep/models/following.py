"""The model that a graph can make at import, before anyone has chosen one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableBinding

from graphstep.models.offline import OfflineModel
from graphstep.models.providers.clients import key_hidden
from graphstep.models.providers.running import RunModel, current_model, real_model

_BINDING = ("tools", "tool_choice", "response_format", "parallel_tool_calls")


class FollowingModel(OfflineModel):
    """Hands each call whole to the current run's real model, and is the offline one otherwise.

    So callbacks, caches and the run's record see the real model and its settings.
    """

    cheap: bool = False

    def __getattribute__(self, name: str) -> Any:
        # Agents read these two fields at each call, to choose how to get structured output.
        if name in ("profile", "model_name") and (run := self._followed()) and run.choice:
            if name == "model_name":
                # LangChain would take a bare name such as `gpt-4o` as a sign of native support.
                return f"{run.choice.place} {run.name(cheap=self.cheap)}"
            profile = None if run.lacks_key else run.model(cheap=self.cheap).profile
            inherited = super().__getattribute__(name)
            return {**inherited, **(profile or {}), "structured_output": False}
        if name == "profile" and (run := current_model()) and run.stands_in:
            # It must be asked as the real model was, whose replies it reuses.
            return {**super().__getattribute__(name), "structured_output": False}
        return super().__getattribute__(name)

    def generate(self, *arguments: Any, **options: Any) -> LLMResult:
        if (run := self._followed()) is None:
            return super().generate(*arguments, **options)
        with key_hidden(run.key):
            model, options = self._translated(run, options)
            result: LLMResult = model.generate(*arguments, **options)
            return result

    async def agenerate(self, *arguments: Any, **options: Any) -> LLMResult:
        if (run := self._followed()) is None:
            return await super().agenerate(*arguments, **options)
        with key_hidden(run.key):
            model, options = self._translated(run, options)
            result: LLMResult = await model.agenerate(*arguments, **options)
            return result

    def stream(self, *arguments: Any, **options: Any) -> Iterator[AIMessageChunk]:
        if (run := self._followed()) is None:
            yield from super().stream(*arguments, **options)
            return
        with key_hidden(run.key):
            model, options = self._translated(run, options)
            yield from model.stream(*arguments, **options)

    async def astream(self, *arguments: Any, **options: Any) -> AsyncIterator[AIMessageChunk]:
        if (run := self._followed()) is None:
            async for chunk in super().astream(*arguments, **options):
                yield chunk
            return
        with key_hidden(run.key):
            model, options = self._translated(run, options)
            async for chunk in model.astream(*arguments, **options):
                yield chunk

    # The older versions of these two go through `astream`.
    def stream_events(self, *arguments: Any, **options: Any) -> Any:
        if options.get("version") != "v3" or (run := self._followed()) is None:
            return super().stream_events(*arguments, **options)
        model, options = self._translated(run, options)
        return model.stream_events(*arguments, **options)

    def astream_events(self, *arguments: Any, **options: Any) -> Any:
        if options.get("version") != "v3" or (run := self._followed()) is None:
            return super().astream_events(*arguments, **options)
        model, options = self._translated(run, options)
        return model.astream_events(*arguments, **options)

    def _followed(self) -> RunModel | None:
        """A simulated fault is the offline model's alone."""
        return None if self.fault or self.endless_tool_calls else real_model()

    def _translated(self, run: RunModel, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The real model, and the options with their tools as its own `bind_tools` puts them."""
        model: Any = run.model(cheap=self.cheap)
        if self.rate_limiter:
            model = model.model_copy(update={"rate_limiter": self.rate_limiter})
        binding = {name: options.pop(name) for name in _BINDING if name in options}
        if not binding.get("tools") and not binding.get("response_format"):
            return model, options  # Several providers refuse an empty list of tools.
        bound = model.bind_tools(binding.pop("tools", []), **binding)
        assert isinstance(bound, RunnableBinding)
        return bound.bound, options | {k: v for k, v in bound.kwargs.items() if v != []}
