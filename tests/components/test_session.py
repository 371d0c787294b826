from components.workbench.session import Session
from graphstep import views


def graph_of(*names):
    card = views.GraphCard("g", "G", examples=(views.Example("One", {"city": "Oslo"}),))
    topology = views.Topology(tuple(views.Node(name, name) for name in names), ())
    return views.GraphView(card, topology, (views.Field("city", "text"),))


def test_a_changed_graph_keeps_the_input_and_the_breakpoints_that_still_apply():
    before = Session(None, graph_of("a", "b"))
    before.input.take({"input.city": "Lima"})
    stays = (views.Breakpoint("a"), views.Breakpoint(when="city"))
    before.breakpoints = (*stays, views.Breakpoint("b"))
    after = Session(None, graph_of("a"))
    after.take_over(before)
    assert after.input.value() == {"city": "Lima"}
    assert after.breakpoints == stays
