import pytest

from graphstep.models.tools import calculator, get_weather, look_up_order, refund


@pytest.mark.parametrize(
    ("expression", "result"), [("19 - 15", "4"), (" -(1 + 2) ** 2 / 2", "-4.5"), ("0.1+0.2", "0.3")]
)
def test_the_calculator_does_arithmetic(expression, result):
    assert calculator.invoke(expression) == result


@pytest.mark.parametrize("expression", ["abs(1)", "'a' * 3", "1 +", "1 << 2", "1+" * 200 + "1"])
def test_the_calculator_does_nothing_else(expression):
    with pytest.raises(ValueError, match=r"expression|Only numbers"):
        calculator.invoke(expression)


def test_a_huge_power_overflows_instead_of_hanging():
    with pytest.raises(OverflowError):
        calculator.invoke("9**9**9")


def test_what_is_not_known_is_not_made_up():
    assert get_weather.invoke("Atlantis") == "There is no weather report for Atlantis."
    assert look_up_order.invoke("Z9") == "There is no order Z9."
    with pytest.raises(ValueError, match="more than 0"):
        refund.invoke({"order_id": "B123", "amount": -5})
