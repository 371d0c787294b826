"""A chat of 60 turns, with images, files, reasoning, Markdown and long tool results."""

import base64
import json
import struct
import zlib

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph

REPLY = """## Sales by region
They **rose** in two regions. <b>Not bold</b> ![chart](http://127.0.0.1:9/chart.png)

| Region | Change |
|---|--:|
| North | +12% |
| South | −3% |

```python
def change(before, after):  # as a share
    return round(after / before - 1, 2)
```"""


def chart(turn):
    """A PNG of six bars, as base64."""

    def pixel(x, y):
        is_bar = x % 40 > 10 and 130 - y < 25 + (x // 40 * 37 + turn * 13) % 95
        return b"\x4f\x46\xe5" if is_bar else b"\xee\xf0\xf8"

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + b"".join(pixel(x, y) for x in range(250)) for y in range(130))
    head = chunk(b"IHDR", struct.pack(">2I5B", 250, 130, 8, 2, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return base64.b64encode(png).decode()


def turn(n):
    asked = [{"type": "text", "text": f"What do you make of week {n}?"}]
    if n % 3 == 0:
        asked += [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{chart(n)}"}},
            {"type": "image", "url": "http://127.0.0.1:9/remote.png"},
            {"type": "audio", "base64": "UklG" * 4000, "mime_type": "audio/wav"},
        ]
    calls = [
        {"name": "sales", "args": {"week": n}, "id": f"sales{n}"},
        {"name": "read_report", "args": {"title": f"Week {n}"}, "id": f"report{n}"},
    ]
    rows = [{"region": name, "units": 40 + n, "margin": 0.25} for name in ("North", "South")]
    return [
        HumanMessage(asked),
        AIMessage([{"type": "thinking", "thinking": "I need the figures."}], tool_calls=calls),
        ToolMessage(json.dumps({"week": n, "rows": rows}), name="sales", tool_call_id=f"sales{n}"),
        ToolMessage(
            "Trade was brisk. " * 1300 + "The end.", name="read_report", tool_call_id=f"report{n}"
        ),
        AIMessage(REPLY),
    ]


def answer(state):
    if len(state["messages"]) == 1:
        return {"messages": [message for n in range(1, 61) for message in turn(n)]}
    kinds = [block["type"] for block in state["messages"][-1].content_blocks]
    return {"messages": [AIMessage(f"I got: {', '.join(kinds)}.")]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
