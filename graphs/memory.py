"""Short-term memory is a thread: each new message joins those that the checkpointer kept.

In the debugger a run is a thread, and a follow-up goes on with it. Outside, compile with a
checkpointer and pass a `thread_id`. Whoever uses that id reads the whole conversation.
"""

from typing import Any

from langgraph.graph import END, START, MessagesState, StateGraph

from graphstep.models import chat_model

model = chat_model()


def chat(state: MessagesState) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState)
builder.add_node(chat)
builder.add_edge(START, "chat")
builder.add_edge("chat", END)
graph = builder.compile()
