"""What a damaged link turns into."""

from components.graph_picker import graph_name
from components.markup import render


def test_a_graph_that_is_made_from_its_id_has_a_short_name():
    assert graph_name("variant:stack:my-agent-7ff05d22eb50~W10") == "my-agent (stack) (changed)"
    assert graph_name("variant:" * 2000 + "~" * 2000) == "variant"


def test_a_refusal_does_not_quote_a_page_of_nonsense():
    shown = render("error", message=f"There is no run `{'9' * 5000}`. Pick one.", details="")
    assert len(shown) < 500
    assert "9</code>. Pick one." in shown
