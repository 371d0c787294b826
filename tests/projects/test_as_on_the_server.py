"""What a project gets from `langgraph dev`, it gets here: its variables, ids and arguments."""

import json
import os
import uuid

import pytest

from graphstep.errors import LoadError
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.environment import model_environment
from graphstep.project.project import open_project
from graphstep.testing import run_step
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel
from tests.projects.support import code, finish, settle, write

GRAPHS = """
    import contextlib, contextvars
    from langgraph_sdk.runtime import ServerRuntime

    NAMES = ("thread_id", "run_id", "graph_id", "assistant_id")

    def ids_in(config):
        return {name: config["configurable"][name] for name in NAMES}

    def identified(config):
        made_with = ids_in(config)
        def look(state, config, runtime):
            seen = ids_in(config)
            assert seen == {name: config["metadata"][name] for name in NAMES}
            assert runtime.server_info.assistant_id == seen["assistant_id"]
            assert runtime.execution_info.run_id == seen["run_id"]
            return {"seen": [seen], "value": made_with}
        def again(state, config):
            return {"seen": [ids_in(config)]}
        return chain(look, again).compile().with_config(config)

    def drawn(config):
        running = config["configurable"]["__is_for_execution__"]
        assert running == ("thread_id" in config["configurable"])
        return giving(running)

    def optional(cfg=None):
        return giving(cfg["configurable"].get("user"))

    def both(cfg, runtime: ServerRuntime):
        return giving(cfg["configurable"].get("user"))

    def reversed_both(server: "ServerRuntime[dict]", /, settings=None):
        return giving(server.execution_runtime and settings["configurable"]["user"])

    def options(checkpointer=None):
        return giving("U1").compile(checkpointer=checkpointer)

    def typed_option(user: str | None = None):
        return giving(user or "U1")

    tenant = contextvars.ContextVar("tenant", default="nobody")

    def ask(state):
        return {"value": [tenant.get(), interrupt("Go on?"), tenant.get()]}

    @contextlib.contextmanager
    def sync_tenant():
        token = tenant.set("acme")
        yield chain(ask)
        tenant.reset(token)
        Path("sync_tenant.left").touch()

    @contextlib.asynccontextmanager
    async def async_tenant():
        token = tenant.set("acme")
        yield chain(ask)
        tenant.reset(token)
        Path("async_tenant.left").touch()

    async def awaited_tenant():
        tenant.set("acme")
        return chain(ask)

    def read_tenant(state):
        return {"value": tenant.get()}

    no_tenant = chain(read_tenant)

    class Service:
        graph = giving("U1").compile()
        def build(self, config):
            return giving(config["configurable"].get("user"))

    service = Service()
    variables = giving([os.getenv(name) for name in ("SHOP_DB", "SHOP_URL", "GRAPHSTEP_ALLOW")])
"""
ARGUMENTS = ["optional", "both", "reversed_both", "options", "typed_option"]
ATTRIBUTES = ["service.graph", "service.build"]
TENANTS = ["sync_tenant", "async_tenant", "awaited_tenant"]
OTHERS = ["identified", "drawn", "no_tenant", "variables", "service.grahp"]
FILES = {
    "served.py": code(GRAPHS),
    ".env": "SHOP_DB=file\nSHOP_URL=db://${SHOP_DB}\nGRAPHSTEP_ALLOW=shell\n",
    "langgraph.json": {
        "env": ".env",
        "graphs": {
            name: f"./served.py:{name}" for name in ARGUMENTS + ATTRIBUTES + TENANTS + OTHERS
        },
    },
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), FILES)


@pytest.fixture(scope="module")
def workspace(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_DB", "stale")
        patch.setenv("GRAPHSTEP_ALLOW", "file_search")
        with connect(open_project(root), root / "runs.sqlite") as workspace:
            yield workspace


def do(workspace, run_id, name, value=None):
    workspace.command(run_id, Command(name, value=value))
    view = settle(workspace, run_id)
    assert view.failure is None
    return view


def value(workspace, run_id, key):
    return json.loads(workspace.value(run_id, key).text)


def test_the_env_file_beats_the_shell_but_for_graphsteps_own_variables(workspace):
    assert finish(workspace, "variables") == ["file", "db://file", "file_search"]


def test_the_env_file_names_the_model_and_draws_no_key_to_its_endpoint(tmp_path, monkeypatch):
    own, shells = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
    env = {"OPENAI_BASE_URL": own, "LLM_MODEL": "file"}
    write(tmp_path, {"langgraph.json": {"graphs": {"g": "./g.py:g"}, "env": env}})
    shell = {"OPENAI_BASE_URL": shells, "LLM_MODEL": "stale", "OPENAI_API_KEY": "k"}
    for name, text in (shell | {"LLM_API_KEY": "k"}).items():
        monkeypatch.setenv(name, text)
    environment = model_environment(tmp_path)
    assert environment.choice() == ModelChoice("file", own)
    assert environment.key_for(ModelChoice("file", own)) is None
    assert environment.key_for(ModelChoice("file", shells))[1] == "k"


def test_a_factory_and_its_nodes_get_the_servers_ids(workspace):
    assert workspace.graph("identified").card.id == "identified"
    run_id = workspace.start("identified", {}).card.id
    do(workspace, run_id, "continue")
    first, second = value(workspace, run_id, "seen")
    assert first == second == value(workspace, run_id, "value")
    assert first["graph_id"] == "identified"
    server = uuid.UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")
    assert uuid.UUID(first["assistant_id"]) == uuid.uuid5(server, "identified")
    assert uuid.UUID(first["thread_id"]) != uuid.UUID(first["run_id"])

    other = finish(workspace, "identified")
    assert {name for name in first if first[name] != other[name]} == {"thread_id", "run_id"}
    own = finish(workspace, "identified", config={"configurable": {"thread_id": "mine"}})
    assert own["thread_id"] == "mine"


def test_the_ids_outlast_a_reload_and_a_follow_up_has_a_new_run_id(workspace):
    run_id = workspace.start("identified", {}).card.id
    do(workspace, run_id, "step")
    workspace.reload(force=True)
    do(workspace, run_id, "continue")
    do(workspace, run_id, "follow_up", {"seen": ["more"]})
    do(workspace, run_id, "continue")
    first, reopened, more, later, _ = value(workspace, run_id, "seen")
    assert (reopened, more) == (first, "more")
    assert {name for name in first if first[name] != later[name]} == {"run_id"}
    assert workspace.service(Travel).input_of(run_id).config is None


def test_a_step_test_has_the_ids_and_leaves_the_variables_as_they_were(root, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "stale")
    result = run_step(graph="identified", node="again", state={}, project=root)
    assert result.update["seen"][0]["graph_id"] == "identified"
    assert os.environ["SHOP_DB"] == "stale"


def test_a_factory_can_tell_a_drawing_from_a_run(workspace):
    assert workspace.graph("drawn").card.id == "drawn"
    assert finish(workspace, "drawn") is True


@pytest.mark.parametrize("name", ARGUMENTS + ATTRIBUTES)
def test_each_spelling_of_a_factory_gets_what_it_means(workspace, name):
    assert workspace.graph(name).card.id == name
    assert finish(workspace, name, config={"configurable": {"user": "U1"}}) == "U1"


def test_a_missing_attribute_is_named(workspace):
    with pytest.raises(LoadError, match=r"`service` has no attribute 'grahp'. Did you mean graph"):
        workspace.graph("service.grahp")


@pytest.mark.parametrize("name", TENANTS)
def test_a_factorys_context_variables_reach_its_run_and_no_other(workspace, root, name):
    run_id = workspace.start(name, {}).card.id
    assert finish(workspace, "no_tenant") == "nobody"
    (question,) = do(workspace, run_id, "continue").questions
    do(workspace, run_id, "answer", {question.id: "yes"})
    do(workspace, run_id, "continue")
    assert value(workspace, run_id, "value") == ["acme", "yes", "acme"]
    workspace.delete(run_id)
    assert name == "awaited_tenant" or (root / f"{name}.left").exists()


def test_the_keys_that_are_ignored_get_one_notice(tmp_path):
    manifest = {"graphs": {"g": "./g.py:g"}, "http": {"cors": {"allow_origins": ["*"]}}}
    assert open_project(write(tmp_path, {"langgraph.json": manifest})).notice == ""
    manifest |= {
        "auth": {"path": "./auth.py:auth"},
        "http": {"app": "./web.py:app"},
        "checkpointer": {"ttl": {"default_ttl": 5}},
        "store": {"ttl": {"default_ttl": 5}},
    }
    notice = open_project(write(tmp_path, {"langgraph.json": manifest})).notice
    assert notice.split("`")[1::2] == ["auth", "http.app", "checkpointer", "store.ttl"]
