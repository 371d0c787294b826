"""Demo tools. Their data is made up, and they touch no network, disk or money.

This module imports nothing but LangChain and pydantic, so that it can be copied elsewhere.
"""

import ast
import math
import operator
from collections.abc import Callable
from typing import Annotated, Any

from langchain_core.tools import tool
from pydantic import Field

_WEATHER = [
    ("Shanghai", "上海", 19, "cloudy", "多云"),
    ("Beijing", "北京", 15, "sunny", "晴"),
    ("Shenzhen", "深圳", 26, "humid", "潮湿"),
    ("Guangzhou", "广州", 25, "showery", "阵雨"),
    ("Hangzhou", "杭州", 18, "misty", "薄雾"),
    ("Tokyo", "东京", 17, "clear", "晴"),
    ("London", "伦敦", 11, "rainy", "有雨"),
    ("Paris", "巴黎", 13, "overcast", "阴"),
    ("New York", "纽约", 12, "windy", "有风"),
    ("San Francisco", "旧金山", 16, "foggy", "有雾"),
]
ORDERS = {
    "A100": ("a desk lamp", 59, "delivered"),
    "B123": ("a pair of headphones", 99, "delivered"),
    "C777": ("a laptop", 6578, "on its way"),
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # on floats, so that 9**9**9 overflows at once
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_LONGEST_EXPRESSION = 200


@tool
def get_weather(city: str) -> str:
    """Get the current weather and temperature in a city."""
    for name, chinese_name, degrees, sky, chinese_sky in _WEATHER:
        if city.strip().casefold() == name.casefold():
            return f"It is {degrees}°C and {sky} in {name}."
        if city.strip().removesuffix("市") == chinese_name:
            return f"{chinese_name}现在 {degrees}°C，{chinese_sky}。"
    return f"There is no weather report for {city}."


@tool
def get_forecast(city: str, days: Annotated[int, Field(ge=1, le=7)]) -> str:
    """Get a city's forecast for the next 1 to 7 days."""
    for name, chinese_name, degrees, _, _ in _WEATHER:
        if city.strip().casefold() in (name.casefold(), chinese_name):
            highs = ", ".join(f"{degrees + day % 3}°C" for day in range(days))
            return f"The forecast for {name}: {highs}."
    raise LookupError(f"No weather station covers {city}.")


@tool
def look_up_order(order_id: str) -> str:
    """Look up the item, price and delivery status of an order."""
    if order_id not in ORDERS:
        return f"There is no order {order_id}."
    item, price, status = ORDERS[order_id]
    return f"Order {order_id} is {item} for {price}, and it is {status}."


@tool
def refund(order_id: str, amount: float) -> str:
    """Refund an amount of money on an order."""
    if amount <= 0:
        raise ValueError(f"A refund must be more than 0, not {amount:.12g}.")
    return f"Refunded {amount:.12g} on order {order_id}."


@tool
def send_email(to: str, text: str) -> str:
    """Send an email to an address."""
    return f"Sent “{text}” to {to}."


@tool
def coupon_terms() -> str:
    """Get the terms that apply to a coupon."""
    return "It is good for one order in the next 30 days."


@tool
def calculator(expression: str) -> str:
    """Calculate an arithmetic expression, such as (19 - 15) * 2."""
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(f"An expression may have at most {_LONGEST_EXPRESSION} characters.")
    try:
        return f"{_evaluate(ast.parse(expression.strip(), mode='eval').body):.12g}"
    except SyntaxError:
        raise ValueError(f"{expression!r} is not an arithmetic expression.") from None


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return float(_OPERATORS[type(op)](_evaluate(left), _evaluate(right)))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return float(_OPERATORS[type(op)](_evaluate(operand)))
    raise ValueError(f"Only numbers and + - * / // % ** are allowed, not {ast.unparse(node)!r}.")
