"""A project laid out as larger ones are: a uv workspace, with a store, settings and logs."""

import pytest

from graphstep.analysis.views import Printed
from graphstep.errors import WorkerError
from graphstep.project.output import MAX_CHARACTERS
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import code, finish, settle, until, write

GRAPHS = """
import ctypes, logging, sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from shop_core import CURRENCY
from shop_extras import DISCOUNT

log = logging.getLogger(__name__)
members = giving([CURRENCY, DISCOUNT])

def remember(state, runtime):
    for text in ("cats purr", "dogs bark"):
        runtime.store.put(("facts",), text, {"text": text, "other": "dog dog dog"})

async def recall(state, runtime):
    return {"value": (await runtime.store.asearch(("facts",), query=state["value"]))[0].key}

indexed = chain(remember, recall)

own_store = InMemoryStore()
own_store.put(("facts",), "theirs", {"text": "given"})
saver = SqliteSaver(sqlite3.connect("theirs.sqlite", check_same_thread=False))

def count(state, runtime):
    return {"value": [len(store.search(("facts",))) for store in (runtime.store, own_store)]}

persistent = chain(remember, count).compile(checkpointer=saver, store=own_store)

def greet(state, config):
    settings = config.get("configurable") or {}
    return {"value": [config["configurable"]["user"], settings.get("tries", 3)]}

def configured(config):
    config["configurable"].get("api_key")
    return chain(greet)

def needy(runtime, config):
    key = config["configurable"]["api_key"] if runtime.execution_runtime else ""
    return giving(key[::-1])

def talk(state):
    print("one", 2)
    log.debug("too fine")
    log.info("found %d", 3)
    log.warning("careful")
    print("late", file=sys.stderr)

def quiet(state): ...

def flood(state):
    print("x" * 1_000_000)
    await_file("gate")
    raise ValueError("after all that")

chatty = chain(talk, quiet, flood)

def left(state):
    print("from the left")

async def right(state):
    logging.basicConfig(level="INFO", filename="own.log", format="%(funcName)s: %(message)s")
    log.info("from the right")

sides = chain(left).add_node(right).add_edge(START, "right")

def fault(state):
    ctypes.string_at(0)

crashing = chain(fault)
"""
EMBED = """
async def embed(texts):
    with open("embedded", "a") as file:
        print(*texts, sep="\\n", file=file)
    return [[text.count("cat"), text.count("dog")] for text in texts]
"""
NAMES = "members indexed persistent configured needy chatty sides crashing".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["*s/*"]\nexclude = ["libs/old"]',
        "libs/core/pyproject.toml": '[tool.uv.sources]\nextras = {path = "../../vendor/extras"}',
        "libs/core/src/shop_core/__init__.py": "CURRENCY = 'EUR'",
        "libs/old/pyproject.toml": "",
        "libs/old/shop_extras.py": "DISCOUNT = 'excluded'",
        "vendor/extras/shop_extras.py": "DISCOUNT = 5",
        "apps/shop/pyproject.toml": '[project]\nname = "shop"',
        "apps/shop/src/shop/__init__.py": "",
        "apps/shop/src/shop/graphs.py": code(GRAPHS),
        "apps/shop/src/shop/embed.py": EMBED,
        "apps/shop/langgraph.json": {
            "dependencies": ["."],
            "graphs": {name: f"./src/shop/graphs.py:{name}" for name in NAMES},
            "store": {
                "index": {"embed": "./src/shop/embed.py:embed", "dims": 2, "fields": ["text"]},
                "ttl": {"default_ttl": 60},
            },
            "http": {"app": "./src/shop/web.py:app"},
            "python_version": "3.11",
        },
    }
    return write(tmp_path_factory.mktemp("monorepo"), files) / "apps" / "shop"


@pytest.fixture(scope="module")
def workspace(root):
    with connect(open_project(root), root / "runs.sqlite") as client:
        yield client


def output(workspace, run_id):
    timeline = workspace.timeline(run_id)
    steps = [*(step for moment in timeline.moments for step in moment.steps), *timeline.tail]
    printed = workspace.output(run_id, [step.id for step in steps])
    return {step.name: printed[step.id] for step in steps}


def test_the_workspaces_members_and_path_sources_are_importable(workspace):
    assert finish(workspace, "members") == ["EUR", 5]


def test_the_store_is_searched_by_meaning_and_embeds_an_item_once(workspace, root):
    assert finish(workspace, "indexed", {"value": "a dog"}) == "dogs bark"
    assert finish(workspace, "indexed", {"value": "a cat"}) == "cats purr"
    assert (root / "embedded").read_text().splitlines().count("cats purr") == 1


def test_a_graphs_own_checkpointer_and_store_are_never_written(workspace, root):
    assert finish(workspace, "persistent") == [3, 1]
    assert (root / "theirs.sqlite").stat().st_size == 0


def test_the_config_form_has_what_the_code_reads(workspace):
    fields = {field.name: field for field in workspace.graph("configured").config_fields}
    assert list(fields)[3:] == ["recursion_limit", "max_concurrency"]
    assert fields["configurable.api_key"].secret
    assert fields["configurable.user"].kind == "text"
    assert (fields["configurable.tries"].kind, fields["configurable.tries"].default) == (
        "integer",
        3,
    )


def test_prints_and_logs_are_kept_by_step_and_shown_while_it_runs(workspace, root):
    run_id = workspace.start("chatty", {}).card.id
    workspace.command(run_id, Command("continue"))
    until(lambda: [task.node for task in workspace.progress(run_id)] == ["flood"])
    write(root, {"gate": ""})
    assert settle(workspace, run_id).card.status == "failed"
    printed = output(workspace, run_id)
    assert printed["talk"] == (
        Printed("stdout", "one 2\n"),
        Printed("INFO", "shop.graphs: found 3\n"),
        Printed("WARNING", "shop.graphs: careful\n"),
        Printed("stderr", "late\n"),
    )
    assert printed["quiet"] == ()
    kept, rest = printed["flood"]
    assert len(kept.text) == MAX_CHARACTERS and "900,001 more" in rest.text


def test_parallel_tasks_keep_their_own_output_and_logging_works_as_it_would(workspace, root):
    run_id = workspace.start("sides", {}).card.id
    workspace.command(run_id, Command("continue"))
    settle(workspace, run_id)
    assert output(workspace, run_id) == {
        "left": (Printed("stdout", "from the left\n"),),
        "right": (Printed("INFO", "shop.graphs: from the right\n"),),
    }
    assert (root / "own.log").read_text() == "right: from the right\n"


def test_a_segfault_is_placed_and_a_factory_then_gets_its_secret_again(workspace):
    needy = workspace.start("needy", {}, config={"configurable": {"api_key": "one"}}).card.id
    crashing = workspace.start("crashing", {}).card.id
    with pytest.raises(WorkerError, match=r"in `fault` at src.shop.graphs\.py, line \d+") as crash:
        workspace.command(crashing, Command("step"), wait=60)
    assert "string_at" in crash.value.details
    (name,) = workspace.run(needy).secrets_needed
    assert workspace.supply_secrets(needy, {name: "terces"}).secrets_needed == ()
    workspace.command(needy, Command("continue"))
    assert settle(workspace, needy).card.status == "finished"
    assert "secret" in workspace.value(needy, "value").text
