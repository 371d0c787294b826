"""A node with a helper and a router, to step through by line."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Cart(TypedDict, total=False):
    people: int
    total: float
    each: float


def with_tax(amount, rate=0.2):
    tax = round(amount * rate, 2)
    return amount + tax


def price(state: Cart):
    items = [{"name": f"<b>item {n}</b>", "price": 5 * n} for n in range(1, 9)]
    api_key = "sk-of-the-shop-" + "4f9a2c71"
    subtotal = 0
    for item in items:
        subtotal += item["price"]
    total = with_tax(subtotal)
    return {"total": total if api_key else 0}


def route(state: Cart):
    return "share" if state["total"] else END


def share(state: Cart):
    people = state.get("people", 0)
    return {"each": state["total"] / people}


builder = StateGraph(Cart).add_node(price).add_node(share).add_edge(START, "price")
graph = builder.add_conditional_edges("price", route, ["share", END]).compile()
