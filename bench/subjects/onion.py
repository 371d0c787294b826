"""An agent with seven layers round its model and its tool, which never stops calling that."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware

from graphstep.models.offline import OfflineModel
from graphstep.models.tools import get_weather


class Signing(AgentMiddleware[Any, Any]):
    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        return handler(request.override(system_prompt=f"{request.system_prompt} {self.name}"))

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        return handler(request)


layers = [type(f"Layer{number}", (Signing,), {})() for number in range(1, 8)]
onion = create_agent(
    OfflineModel(endless_tool_calls=True), [get_weather], system_prompt="Help.", middleware=layers
)
