"""What an engineer meets in a project: its own models, dates to type, and a thread's context."""

import sys

import pytest

from graphstep.common.locations import locate
from graphstep.errors import InputError
from graphstep.features import threads
from graphstep.features.threads.api import Threads
from graphstep.features.threads.source import read
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models, ModelsInUse
from graphstep.worker.travel.api import Travel
from tests.projects.support import finish, one_file_project, settle
from tests.threads.graphs import line
from tests.threads.owner import Owner

GRAPHS = """
    import dataclasses, datetime, decimal
    from typing import NotRequired
    from langchain_core.language_models import FakeListChatModel
    from pydantic import BaseModel
    from graphstep.models import chat_model

    class Paid(FakeListChatModel):
        model: str = "costly"

        @property
        def _identifying_params(self):
            return {"model": "costly"}

    paid, picked = Paid(responses=["Hello"]), chat_model()

    def ask_paid(state):
        paid.invoke("Hi")

    def ask_picked(state):
        picked.invoke("Hi")

    def ask_late(state):
        Paid(responses=["Hello"]).invoke("Hi")

    own, following, mixed = chain(ask_paid), chain(ask_picked), chain(ask_picked, ask_late)

    class Order(TypedDict, total=False):
        due: datetime.date
        either: datetime.date | datetime.datetime | None
        loose: datetime.date | str
        price: decimal.Decimal
        value: Any

    class CheckedOrder(BaseModel):
        due: datetime.date
        value: Any = None

    @dataclasses.dataclass
    class Today:
        today: datetime.date = datetime.date(2024, 12, 31)

    def kinds(state, runtime):
        fields = {**dict(state), "today": runtime.context.today, "value": None}
        return {"value": [type(each).__name__ for each in fields.values() if each]}

    dated, checked = (
        StateGraph(schema, Today).add_node(kinds).add_edge(START, "kinds")
        for schema in (Order, CheckedOrder)
    )

    @dataclasses.dataclass
    class Who:
        user: str

    class WhoAsKeys(TypedDict):
        user: str
        note: "NotRequired[str]"

    class Trail(State):
        trail: Annotated[list, operator.add]

    needs_user, needs_key = (
        StateGraph(Trail, schema).add_node("a", lambda state: {}).add_edge(START, "a")
        for schema in (Who, WhoAsKeys)
    )
"""
NAMES = ["own", "following", "mixed", "dated", "checked", "needs_user", "needs_key"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = one_file_project(tmp_path_factory.mktemp("project"), GRAPHS, *NAMES)
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


def test_a_graphs_models_are_known_from_its_code_and_then_from_its_run(workspace):
    in_use = workspace.service(Models).in_use
    assert in_use(("own",), None) == ModelsInUse(own=("costly",))
    assert in_use(("following",), None) == ModelsInUse(follows_choice=True)
    assert in_use(("mixed",), None) == ModelsInUse(follows_choice=True, makes_more=True)
    run_id = workspace.start("mixed", {}).card.id
    workspace.command(run_id, Command("continue"))
    settle(workspace, run_id)
    assert in_use(("mixed",), run_id) == ModelsInUse(True, ("costly",), True, "offline")


@pytest.mark.parametrize("name", ["dated", "checked"])
def test_a_date_is_typed_as_it_is_written_and_arrives_as_a_date(workspace, name):
    graph = workspace.graph(name)
    assert graph.input_fields[0].kind == "text"
    assert (graph.context_fields[0].kind, graph.context_fields[0].default) == ("text", "2024-12-31")
    given = {"due": "2025-01-02"}
    assert finish(workspace, name, given, context={"today": "2025-01-01"}) == ["date", "date"]
    run = workspace.runs()[0]
    assert run.title == "due 2025-01-02"
    assert workspace.service(Travel).input_of(run.id).input == given
    assert workspace.service(Travel).editable(run.id, "due", 1).field.kind == "text"
    with pytest.raises(InputError, match="due"):
        workspace.start(name, {"due": "2025-13-02"})


def test_other_texts_become_what_is_declared_unless_text_is_allowed(workspace):
    given = {"either": "2025-01-02T09:30:00", "loose": "2025-01-02", "price": "12.50"}
    assert finish(workspace, "dated", given) == ["datetime", "str", "Decimal", "date"]


@pytest.mark.parametrize("name", ["needs_user", "needs_key"])
def test_a_thread_is_not_copied_without_the_context_that_its_graph_needs(workspace, tmp_path, name):
    with Owner(str(tmp_path / "production.db")) as owner:
        owner.run(line("a"), {}, "one")
    place, before = (locate(owner.address), "one", None, name), workspace.runs()
    with pytest.raises(InputError, match="context needs `user`, and a"):
        workspace.service(Threads).copy(*place)
    assert workspace.runs() == before
    assert workspace.service(Threads).copy(*place, {"user": "Ann"}).card.graph == name


def test_the_advice_for_the_postgres_driver_names_the_python_that_lacks_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "graphstep.features.threads.postgres", raising=False)
    monkeypatch.delattr(threads, "postgres", raising=False)
    with pytest.raises(InputError, match="pip install") as caught:
        read(locate("postgresql://127.0.0.1:9/none"), print)
    assert sys.executable in str(caught.value).partition("Install it")[2]
