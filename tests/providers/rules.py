"""What each provider refuses with a 400. A rule gives the refusal, or "" for a good request.

The rules are from the providers' guides to thinking and to tool calls, and from their LangChain
packages. The refusals quote the providers, since a client can tell them apart only by their words.
"""


def _forces_tool(body):
    return body.get("tool_choice") not in (None, "auto", "none")


def _thinks(body):
    return body.get("thinking") != {"type": "disabled"} and body.get("enable_thinking") is not False


def _said_by(body, *roles):
    return [message for message in body["messages"] if message["role"] in roles]


def deepseek(body):
    if any(isinstance(each["content"], list) for each in _said_by(body, "assistant", "tool")):
        return "Failed to deserialize the JSON body: invalid type: sequence, expected a string"
    if _thinks(body) and _forces_tool(body):
        return "Thinking mode does not support this tool_choice"
    lacks = any("reasoning_content" not in reply for reply in _said_by(body, "assistant"))
    if _thinks(body) and body.get("tools") and lacks:
        return "The `reasoning_content` in the thinking mode must be passed back to the API."
    return ""


def kimi(body):
    if _thinks(body) and _forces_tool(body):
        return "tool_choice 'required' is incompatible with thinking enabled"
    for index, message in enumerate(body["messages"]):
        if _thinks(body) and message.get("tool_calls") and not message.get("reasoning_content"):
            return (
                "thinking is enabled but reasoning_content is missing in assistant tool call"
                f" message at index {index}"
            )
    return ""


def qwen(body):
    if _thinks(body) and not body.get("stream"):
        return "parameter.enable_thinking must be set to false for non-streaming calls"
    if _thinks(body) and _forces_tool(body):
        return (
            "The tool_choice parameter does not support being set to required or object in"
            " thinking mode"
        )
    if any(message["role"] == "system" for message in body["messages"][1:]):
        return "System message must be at the beginning."
    return ""


def glm(body):
    """It has only `auto`, and a refusal need not name its cause."""
    return "API 调用参数有误" if body.get("tool_choice", "auto") != "auto" else ""


def strict(body):
    """A server that takes no field beyond OpenAI's."""
    if any("reasoning_content" in message for message in body["messages"]):
        return "property 'reasoning_content' is unsupported"
    return ""
