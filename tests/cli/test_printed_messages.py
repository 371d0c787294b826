"""How `graphstep run` prints messages whose content is a list of blocks."""

import json

from tests.cli.support import graphstep

GRAPH = """
from langgraph.graph import START, MessagesState, StateGraph

graph = StateGraph(MessagesState).add_node("a", lambda state: {}).add_edge(START, "a").compile()
"""


def test_a_call_is_printed_once_and_an_image_by_its_size(tmp_path):
    (tmp_path / "chat.py").write_text(GRAPH)
    image = {"type": "image", "base64": "aGVsbG8x" * 500, "mime_type": "image/png"}
    blocks = [
        {"type": "thinking", "thinking": "Look it up.", "signature": "s"},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "t", "name": "search", "input": {"q": "tides"}},
    ]
    calls = [{"id": "t", "name": "search", "args": {"q": "tides"}}]
    said = [
        {"role": "user", "content": [image]},
        {"role": "ai", "content": blocks, "tool_calls": calls},
    ]
    given = json.dumps({"messages": said})
    printed = graphstep("run", f"{tmp_path}/chat.py:graph", "--input", given).stdout
    assert [line.strip() for line in printed.partition("messages:\n")[2].splitlines()[:4]] == [
        "human  [image, image/png, 3 kB]",
        "ai     (thinking) Look it up.",
        "One moment.",
        'calls search with {"q": "tides"}',
    ]
