"""Any stored run, and any model call, can become a row of an experiment."""

import pytest

from components.experiments.state import ExperimentsScreen
from graphstep.features.experiments.cells import cases_for
from graphstep.project.project import gallery
from graphstep.worker.api import Command
from graphstep.worker.workspaces import close_workspaces, workspace


@pytest.fixture(scope="module", autouse=True)
def _own_database():
    """One database, and so one worker, for all the tests here."""
    yield
    close_workspaces()


def ran(graph, input):
    graphs = workspace(gallery())
    return graphs.command(graphs.start(graph, input).card.id, Command("continue"), wait=30).card.id


def added(*rows):
    """The form's graph and its inputs, once those runs or calls have been added."""
    screen = ExperimentsScreen()
    for row in rows:
        screen.add_row(*row)
    graph = screen.setup.entries[0].graph
    return graph.card, [case.input for case in cases_for(screen.setup.table, graph)]


def test_calls_of_a_graph_that_takes_no_messages_go_whole_to_the_model_alone():
    tickets = ["My invoice is wrong. " * 2000, "It crashes."]
    card, inputs = added(*((ran("triage", {"ticket": each}), "1") for each in tickets))
    assert card.title == "The model alone"
    for ticket, input in zip(tickets, inputs, strict=True):
        run = ran(card.id, input)
        system, asked = workspace(gallery()).model_call(run, number=1).request
        assert (system.type, asked.text) == ("system", ticket)


def test_a_call_keeps_its_attachments():
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    content = [{"type": "text", "text": "What is this?"}, image]
    run = ran("weather_agent", {"messages": [{"role": "user", "content": content}]})
    card, [input] = added((run, "1"))
    assert (card.id, input["messages"][0]["content"]) == ("weather_agent", content)


def test_a_run_that_was_given_nothing_is_a_row_too():
    card, inputs = added((ran("coupon", {}), ""), (ran("coupon", {"user_id": "U1"}), ""))
    assert (card.id, inputs) == ("coupon", [{}, {"user_id": "U1"}])


def test_a_new_tab_adds_to_the_kept_rows_of_the_runs_own_graph():
    asking = {"messages": [{"role": "user", "content": "Hello"}]}
    first, second = (ran(graph, asking) for graph in ("react_prebuilt", "react_by_hand"))
    for run in (first, second, first):
        (screen := ExperimentsScreen()).follow({"add": run})
    (reloaded := ExperimentsScreen()).follow({})
    for setup in (screen.setup, reloaded.setup):
        assert (setup.entries[0].graph.card.id, len(setup.table.rows)) == ("react_prebuilt", 2)
