"""A real client's reply is replayed only where it would send the same request to the same place."""

import pytest
from langchain_openai import ChatOpenAI

from graphstep import Debugger
from tests.engine.shapes import State, chain
from tests.providers.endpoint import Endpoint
from tests.secrets.stored import in_database


class Asking(State):
    value: dict


@pytest.mark.parametrize(
    ("change", "requests"),
    [
        ({"api_key": "another-key", "timeout": 9, "max_retries": 1}, 1),
        ({"base_url": "other"}, 2),
        ({"default_headers": {"X-Tenant": "b"}}, 2),
        ({"default_query": {"api-version": "2"}}, 2),
        ({"organization": "b"}, 2),
    ],
)
def test_the_clients_own_settings_count(change, requests, tmp_path):
    def ask(state):
        settings = {"api_key": "none", "streaming": True, **state["value"]}
        settings["base_url"] = (other if "base_url" in settings else first).url
        return {"trail": [ChatOpenAI(model="big", **settings).invoke("Hi").text]}

    graph = chain(("ask", ask), schema=Asking)
    with (
        Endpoint() as first,
        Endpoint() as other,
        Debugger(graph, tmp_path / "runs.db") as debugger,
    ):
        run = debugger.start({"trail": [], "value": {}}).resume()
        fork = run.fork(run.history()[0].id, {"value": change}).resume()
        assert fork.values["trail"] == run.values["trail"] == ["Hello from the endpoint."]
        assert len(first.requests) + len(other.requests) == requests


def test_a_client_in_the_state_leaves_its_key_out_of_the_database(tmp_path):
    def ask(state):
        return {"trail": [state["value"]["model"].invoke("Hi").text]}

    graph, db = chain(("ask", ask), schema=Asking), tmp_path / "runs.db"
    with Endpoint() as endpoint, Debugger(graph, db) as debugger:
        headers = {"X-Api-Key": "hush-two"}
        model = ChatOpenAI(
            model="big", base_url=endpoint.url, api_key="hush-one", default_headers=headers
        )
        run = debugger.start({"trail": [], "value": {"model": model.bind(stream=True)}})
        assert run.fork().resume().values["trail"] == ["Hello from the endpoint."]
        assert (endpoint.requests[0].key, b"hush" in in_database(db)) == ("hush-one", False)
