"""A server whose graph has no name: it is built at start-up, around the server's event loop."""

import asyncio
import os
from contextlib import asynccontextmanager
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

GREETING = "hello"


class Visit(TypedDict, total=False):
    name: str
    reply: str


@asynccontextmanager
async def lifespan(app):
    loop = asyncio.get_running_loop()

    async def greet(state):
        assert asyncio.get_running_loop() is loop
        return {"reply": f"{GREETING} {state['name']}"}

    async def check(state):
        return {"reply": "checked"}

    builder = StateGraph(Visit).add_node(greet).add_node(check)
    builder.add_conditional_edges(START, lambda s: "check" if s["name"] == "new" else "greet")
    app.state.graph = builder.add_edge("check", "greet").add_edge("greet", END).compile(name="door")
    yield


async def visit(request):
    result = await request.app.state.graph.ainvoke({"name": request.path_params["name"]})
    return JSONResponse({"reply": result["reply"], "pid": os.getpid()})


app = Starlette(routes=[Route("/{name}", visit)], lifespan=lifespan)
