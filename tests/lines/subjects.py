"""Graphs to step through by line. A line is found by the name in the comment at its end."""

import asyncio
import operator
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph

from graphstep import Breakpoint

LINES = Path(__file__).read_text().splitlines()
ORDER = {"prices": [10, 20]}


def number(mark):
    return next(n for n, text in enumerate(LINES, 1) if text.endswith(f"  # {mark}"))


def at(mark, **more):
    return Breakpoint(line=f"{__file__}:{number(mark)}", **more)


def mark_of(run):
    where = run.where
    return LINES[where.line - 1].rpartition("# ")[2] if where and where.line else None


class Cart(TypedDict, total=False):
    prices: list[int]
    total: float
    log: Annotated[list, operator.add]


def with_tax(amount):
    rate = 0.5  # rate
    return amount * (1 + rate)  # taxed


def price(state):
    subtotal = 0  # zero
    for each in state["prices"]:  # loop
        subtotal += each  # add
    total = with_tax(subtotal)  # call
    return {"total": total}  # priced


async def async_price(state):
    subtotal = sum(state["prices"])  # sum
    await asyncio.sleep(0)  # sleep
    total = await later(subtotal)  # await
    return {"total": total}  # awaited


async def later(amount):
    await asyncio.sleep(0)  # nap
    return amount * 1.5  # late


def route(state):
    return "ship" if state["total"] else END  # route


def ship(state):
    return {"log": ["shipped"]}  # ship


def shop(node=price):
    graph = StateGraph(Cart).add_node("price", node).add_node(ship).add_edge(START, "price")
    return graph.add_conditional_edges("price", route).compile()


def alone(node, **options):
    return StateGraph(Cart).add_node("work", node, **options).add_edge(START, "work").compile()


def together(**nodes):
    graph = StateGraph(Cart)
    for name, node in nodes.items():
        graph.add_node(name, node).add_edge(START, name)
    return graph.compile()


def choose(state):
    return "ship" if state["prices"] else END  # entry


def routed():
    return StateGraph(Cart).add_node(ship).add_conditional_edges(START, choose).compile()


def wordy(state):
    doubled = [each * 2 for each in state["prices"]]  # comprehension
    best = max(  # long
        doubled,  # argument
        key=lambda each: -each,
    )
    try:  # try
        best = best / 0  # divide
    except ZeroDivisionError:  # except
        best += 1  # handle
    return {"total": best}  # best


def stops_itself(state):
    local = 41
    breakpoint()  # itself
    return {"total": local + 1}  # after


def divide(amount, by):
    return amount / by  # fails


def failing(state):
    people = len(state["prices"]) - 2
    return {"total": divide(30, people)}  # share


def in_pool(state):
    with ThreadPoolExecutor(1) as pool:
        return {"total": pool.submit(with_tax, 30).result()}


def in_thread(state):
    thread = threading.Thread(target=with_tax, args=(30,))
    thread.start()
    thread.join()


async def off_the_loop(state):
    return {"total": await asyncio.to_thread(with_tax, 30)}


def in_own_loop(state):
    return {"total": asyncio.run(taxing())}


async def taxing():
    return with_tax(30)


async def calls_sync_graph(state):
    return shop().invoke(state)


def with_connection(state):
    connection = sqlite3.connect(":memory:")
    connection.close()  # close


def counting(box):
    async def count(state):
        seen = box["count"]
        box["count"] = seen + 1  # write

    return count


def locking(lock):
    def work(state):
        with lock:
            return {"log": ["had it"]}  # locked

    return work


@task
def taxed(amount):
    return amount * 1.5  # task


@entrypoint()
def flow(state):
    total = taxed(30).result()
    return {"total": total}  # flowed
