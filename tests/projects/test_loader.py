"""Each way of naming a graph, through a real worker."""

import shutil

import pytest

from graphstep.errors import InputError, LoadError, NotFoundError, SecretsNeededError
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import code, finish, settle, until, write

KINDS = """
    import asyncio, contextlib, dataclasses
    from langchain_core.runnables import RunnableConfig
    from langgraph.config import get_config
    from langgraph.func import entrypoint
    from langgraph.runtime import Runtime
    from langgraph_sdk.runtime import ServerRuntime

    @dataclasses.dataclass
    class Context:
        name: str = "default"

    compiled = giving("compiled").compile()
    builder = giving("builder")

    @entrypoint()
    def functional(input):
        return "done"

    def factory():
        return giving("factory")

    def with_default(model="with_default"):
        return giving(model).compile()

    async def async_factory():
        loop = asyncio.get_running_loop()
        async def check(state):
            return {"value": "async_factory" if asyncio.get_running_loop() is loop else "other"}
        return chain(check).compile()

    @contextlib.contextmanager
    def manager():
        Path("open").touch()
        yield chain(is_open).compile()
        Path("open").unlink()

    def is_open(state):
        return {"value": Path("open").exists() and "manager"}

    @contextlib.asynccontextmanager
    async def async_manager():
        yield giving("async_manager").compile()

    def by_config(settings: RunnableConfig):
        return giving(settings["configurable"].get("name", "default"))

    async def by_get_config():
        return giving(get_config()["configurable"].get("name", "default"))

    def by_runtime(runtime: ServerRuntime[Context], config):
        assert runtime.store.get(("nothing",), "here") is None
        running = runtime.execution_runtime
        return giving(running.context.name if running else None)

    def read_context(state, runtime: Runtime[Context]):
        return {"value": runtime.context.name}

    def read_config(state, config: RunnableConfig):
        return {"value": config["configurable"].get("name", "default")}

    node_context = chain(read_context, context_schema=Context).compile()
    node_config = chain(read_config).compile()

    def use_key(state, config: RunnableConfig, runtime: Runtime):
        return {"value": len(config["configurable"]["api_key"] + runtime.context["api_key"])}

    keyed = chain(use_key)

    def needy(model, tools): ...
    def forgetful(): ...
    number = 3
"""
PLAIN = [
    "compiled",
    "builder",
    "factory",
    "with_default",
    "async_factory",
    "manager",
    "async_manager",
]
CONFIGURED = ["by_config", "by_get_config", "by_runtime", "node_context", "node_config"]
OTHERS = ["functional", "keyed", "needy", "forgetful", "number", "compield"]
FILES = {
    "kinds.py": code(KINDS),
    "src/shop/__init__.py": "",
    "src/shop/flow.py": code("from .names import NAME\ngraph = giving([__name__, NAME])"),
    "src/shop/names.py": "NAME = 'shop'",
    "libs/flat/__init__.py": "NAME = 'flat'",
    "uses_flat.py": code("import flat\ngraph = giving([__name__, flat.NAME])"),
    # No `__init__.py`: these would lose to the app's packages of the same names.
    "graphs/main.py": code("""
        from . import helper
        from components import part
        import app
        graph = giving([__name__, helper.NAME + part.NAME + app.NAME])
    """),
    "graphs/helper.py": "NAME = 'a'",
    "components/part.py": "NAME = 'b'",
    "app.py": "NAME = 'c'",
    "leak.py": "import pages",
    "email.py.d/my-flow.v2.py": code("graph = giving('odd')"),
    "queue.py": code("graph = giving('odd')"),
    "place.py": code("""
        names = ["FROM_FILE", "PATH", "LANGSMITH_TRACING"]
        graph = giving([os.getcwd(), *(os.environ.get(name) for name in names)])
    """),
    ".env": "\ufeffFROM_FILE='from file'\r\nPATH=overridden\r\n",
    "lazy.py": code("Path('imported').touch()\ngraph = giving(1)"),
    "raises.py": "import helper_that_raises",
    "helper_that_raises.py": "import os\n\nos.environ['SHOP_API_KEY']",
    "typo.py": "x = 1\ndef broken(:",
    "exits.py": "import sys\nsys.exit(3)",
    "langgraph.json": {
        "dependencies": [".", "./libs/flat", "langchain>=1"],
        "env": ".env",
        "graphs": {
            **{name: f"./kinds.py:{name}" for name in PLAIN + CONFIGURED + OTHERS},
            **{
                name: f"./{name}.py:graph"
                for name in "uses_flat leak queue place lazy raises typo exits gone".split()  # noqa: SIM905
            },
            "by_path": "./src/shop/flow.py:graph",
            "by_module": {"path": "shop.flow:graph"},
            "backslashes": ".\\src\\shop\\flow.py:graph",
            "clash": "./graphs/main.py:graph",
            "dotted": "./email.py.d/my-flow.v2.py:graph",
            "script": "./agent.ts:graph",
            "nameless": "./kinds.py",
        },
    },
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), FILES)


@pytest.fixture(scope="module")
def workspace(root):
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


@pytest.mark.parametrize("name", PLAIN)
def test_each_kind_of_graph_draws_and_runs(workspace, name):
    assert len(workspace.graph(name).topology.nodes) == 3
    assert finish(workspace, name) == name


def test_an_entrypoint_runs(workspace):
    run_id = workspace.start("functional", {}).card.id
    workspace.command(run_id, Command("continue"))
    assert settle(workspace, run_id).card.status == "finished"


@pytest.mark.parametrize("name", CONFIGURED)
def test_a_setting_arrives_however_it_is_given_and_read(workspace, name):
    assert workspace.graph(name).card.id == name
    assert finish(workspace, name) == "default"
    assert finish(workspace, name, context={"name": "Ann"}) == "Ann"
    if name != "node_config":
        assert finish(workspace, name, config={"configurable": {"name": "Bo"}}) == "Bo"


def test_a_context_that_does_not_fit_stores_nothing(workspace):
    before = workspace.runs()
    for name in ("by_runtime", "node_context"):
        with pytest.raises(InputError, match="nmae"):
            workspace.start(name, {}, context={"nmae": "Ann"})
    with pytest.raises(InputError, match="JSON object"):
        workspace.start("compiled", {}, config=[])
    assert len(workspace.runs()) == len(before)


def test_a_secret_is_never_stored_and_is_asked_for_once(root, tmp_path):
    with connect(open_project(root), tmp_path / "db") as first:
        run_id = first.start("keyed", {}, context={"api_key": "sk-very-secret"}).card.id
    assert all(b"sk-very-secret" not in file.read_bytes() for file in tmp_path.iterdir())
    with connect(open_project(root), tmp_path / "db") as second:
        assert second.run(run_id).secrets_needed == ("context.api_key",)
        with pytest.raises(SecretsNeededError):
            second.command(run_id, Command("continue"), wait=60)
        assert second.supply_secrets(run_id, {"context.api_key": "sk-1"}).secrets_needed == ()
        second.command(run_id, Command("continue"), wait=60)
        assert second.value(run_id, "value").text == "8"


def test_a_factory_is_given_its_runs_settings_after_a_restart(root, tmp_path):
    # In a copy, since the other tests' worker has a `manager` open too.
    root = shutil.copytree(root, tmp_path / "project", ignore=shutil.ignore_patterns("open"))
    with connect(open_project(root), tmp_path / "db") as first:
        run_id = first.start("by_runtime", {}, context={"name": "Ann"}).card.id
        first.start("manager", {})
        assert (root / "open").exists()
    until(lambda: not (root / "open").exists(), seconds=1)
    with connect(open_project(root), tmp_path / "db") as second:
        second.command(run_id, Command("continue"), wait=60)
        assert "Ann" in second.value(run_id, "value").text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("by_path", ["shop.flow", "shop"]),
        ("by_module", ["shop.flow", "shop"]),
        ("backslashes", ["shop.flow", "shop"]),
        ("uses_flat", ["uses_flat", "flat"]),
        ("clash", ["graphs.main", "abc"]),
        ("dotted", "odd"),
        ("queue", "odd"),
    ],
)
def test_modules_are_found_under_their_own_names(workspace, name, value):
    assert finish(workspace, name) == value


def test_the_folder_and_variables_are_the_projects(workspace, root):
    folder, from_file, path, tracing = finish(workspace, "place")
    assert (folder, from_file, tracing) == (str(root), "from file", None)
    assert path == "overridden"


def test_a_graph_is_imported_only_when_opened(workspace, root):
    workspace.graph("compiled")
    assert not (root / "imported").exists()
    workspace.graph("lazy")
    assert (root / "imported").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("raises", ["helper_that_raises.py, line 3", "KeyError", "SHOP_API_KEY is an environment"]),
        ("typo", ["typo.py, line 2", "SyntaxError"]),
        ("exits", ["exits.py, line 2", "__main__"]),
        ("leak", ["No module named 'pages'", "Install the package"]),
        ("gone", ["gone.py", "does not exist"]),
        ("compield", ["Did you mean compiled"]),
        ("number", ["type int, not a graph"]),
        ("forgetful", ["gives None"]),
        ("needy", ["needs 'model'"]),
        ("script", ["JavaScript", "not supported"]),
        ("nameless", ["graphs.nameless", "./agent.py:graph"]),
    ],
)
def test_a_broken_graph_is_explained_and_harms_no_other(workspace, name, words):
    with pytest.raises(LoadError) as caught:
        workspace.graph(name)
    for each in words:
        assert each in str(caught.value)
    assert finish(workspace, "compiled") == "compiled"


def test_the_traceback_holds_the_users_frames_and_none_of_the_loaders(workspace):
    with pytest.raises(LoadError) as caught:
        workspace.start("raises", {})
    assert "import helper_that_raises" in caught.value.details
    assert "loader.py" not in caught.value.details


def test_an_unknown_graph_is_not_found(workspace):
    with pytest.raises(NotFoundError, match="Did you mean factory"):
        workspace.graph("facotry")


def test_two_projects_with_the_same_module_names_run_side_by_side(tmp_path):
    one = {"graphs": {"g": "./agent.py:graph"}, "env": {"WHO": "one", "N": 1}}
    two = {"graphs": {"g": "./agent.py:graph"}, "env": "missing.env"}
    source = code("graph = giving([__file__, os.environ.get('WHO')])")
    write(tmp_path, {"1/langgraph.json": one, "2/langgraph.json": two})
    write(tmp_path, {"1/agent.py": source, "2/agent.py": source})
    with (
        connect(open_project(tmp_path / "1"), tmp_path / "db") as first,
        connect(open_project(tmp_path / "2"), tmp_path / "db") as second,
    ):
        assert finish(first, "g") == [str(tmp_path / "1/agent.py"), "one"]
        assert finish(second, "g") == [str(tmp_path / "2/agent.py"), None]
        (theirs,) = first.runs()
        with pytest.raises(NotFoundError):
            second.delete(theirs.id)


def test_a_python_file_inside_a_project_has_its_packages(root, tmp_path):
    with connect(open_project(root / "src/shop/flow.py"), tmp_path / "db") as workspace:
        assert finish(workspace, "graph") == ["shop.flow", "shop"]
