"""Exports, drafts on the command line, saving, and the accepting of Python."""

import json
import secrets

import pytest

from graphstep.common.sharing import VARIABLE
from graphstep.errors import InputError, NotFoundError
from graphstep.features.builder.api import Drafts
from graphstep.features.builder.export import export_draft
from graphstep.features.builder.files import starters
from graphstep.features.builder.model import read_draft
from graphstep.features.builder.source import source
from graphstep.features.builder.trust import accept, risks
from graphstep.features.codegen.export import write_files
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.workshop.settings import Workshop
from graphstep.project.project import gallery
from graphstep.views import END, START
from graphstep.worker.client import connect
from tests.builder.drafts import draft, edge, field, graph, sets
from tests.cli.support import document
from tests.exports import RUN_TESTS, python

MIXED = draft(
    [
        field("order_id", input=True),
        field("user_id", default="U001"),
        field("amount", "integer"),
        field("reply"),
    ],
    [
        sets("price", {"amount": "99"}, command=True),
        {"kind": "subgraph", "name": "coupon", "draft": starters()["coupon"]},
        {
            "kind": "agent",
            "name": "help",
            "stack": PRESETS["guarded"],
            "prompt": "Refund {amount} on order {order_id}",
            "into": "reply",
        },
    ],
    state="dataclass",
    examples=[{"title": "Approval", "input": {"order_id": "B123"}}],
)
UNORDERED = draft(
    [field("tags", "texts"), field("line"), field("count", "integer"), field("said")],
    [
        sets("tag", {"tags": "list({'a', 'b', 'c', 'd', 'e', 'f'})", "count": "len({'a', 'b'})"}),
        sets("join", {"line": "' '.join(tags)"}),
        {"kind": "ask", "name": "ask", "question": "How many of {line}?", "into": "said"},
        sets("add", {"count": "count + int(said)"}),
    ],
)
EXPORTED = {name: each for name, each in starters().items() if name != "blank"}
EXPORTED |= {"mixed": MIXED, "unordered": UNORDERED}


def with_python(trace):
    code = f"open({str(trace)!r}, 'w').close()  # {secrets.token_hex()}\nreturn {{'x': 'ran'}}"
    inner = draft([field("x")], [{"kind": "python", "name": "own", "code": code}])
    return draft([field("x")], [{"kind": "subgraph", "name": "outer", "draft": inner}])


def saved(folder, content):
    file = folder / "my.graph.json"
    file.write_text(json.dumps(content), encoding="utf-8-sig")
    return file


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, each in EXPORTED.items():
        write_files(export_draft(read_draft(each), server=True), folder / f"{name}_export")
    return folder


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    client = connect(gallery(), tmp_path_factory.mktemp("drafts") / "runs.sqlite")
    yield client
    client.close()


def test_every_export_passes_its_tests_with_nothing_of_ours(exports):
    done = python("-c", RUN_TESTS, *exports.iterdir(), cwd=exports, MODEL="")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" passed") == len(EXPORTED)
    assert '"result": "No coupon: U666' in (exports / "coupon_export/test_graph.py").read_text()


def test_exported_tests_go_past_each_question_and_leave_out_a_sets_order(exports):
    refund, mixed, unordered = (
        (exports / f"{name}_export/test_graph.py").read_text("utf-8")
        for name in ("refund_approval", "mixed", "unordered")
    )
    assert '["look_up", "ask_manager", "refund"]' in refund
    assert '["look_up", "ask_manager", "console"]' in refund
    assert "Refunded 99 on order B123" in mixed
    assert 'assert state == {"count": 3, "said": "1"}' in unordered


def test_an_example_that_fails_is_not_exported():
    failing = MIXED | {"examples": [{"title": "No input"}]}
    with pytest.raises(InputError, match=r"“No input” cannot be exported.*order_id"):
        export_draft(read_draft(failing))
    late = json.loads(json.dumps(starters()["refund_approval"]))
    late["nodes"][3]["sets"][0]["value"] = "order_id[99]"
    with pytest.raises(InputError, match="once it is answered “reject”, with IndexError"):
        export_draft(read_draft(late))
    edges = [edge(START, "a", "list({'a', 'b'})[0] == 'a'"), edge(START, END)]
    with pytest.raises(InputError, match="a rule depends on the order of a set"):
        export_draft(read_draft(draft([field("x")], [sets("a", {})], edges)))


def test_check_names_a_drafts_findings_with_their_fixes(tmp_path):
    fields = [field("amount", input=True), field("big", "boolean")]
    file = saved(tmp_path, draft(fields, [sets("size", {"big": "amount > 100"})]))
    [found] = document("check", file.name, cwd=tmp_path, status=1)
    assert found["involves"] == ["size"]
    assert found["message"].endswith("`amount` holds text. Fix: Make `amount` hold number.")


def test_drafts_of_one_title_can_be_told_apart(workspace):
    drafts = workspace.service(Drafts)
    keys = [
        drafts.save(draft([], [sets(name, {})]), None, accept=False)[1].key
        for name in ("greet", "sort", "sort")
    ]
    labels = [drafts.saved()[key] for key in keys]
    assert len(set(labels)) == 3
    assert labels[0].split(" · ")[::2] == ["My graph", "greet"]


def test_every_export_is_clean_for_ruff_and_holds_the_source_that_ran(exports):
    strict = "--select=E,W,F,I,B,UP,SIM,C4,RET,PTH,RUF", "--ignore=RUF001"
    for arguments in (["check"], ["check", *strict], ["format", "--diff"]):
        done = python("-m", "ruff", *arguments, "--no-cache", cwd=exports)
        assert done.returncode == 0, done.stdout + done.stderr
    for name, each in EXPORTED.items():
        ran = source(read_draft(each))[0]
        assert ran[ran.index("\n\n\n") :] in (exports / f"{name}_export/graph.py").read_text(
            "utf-8"
        )


def test_a_draft_file_runs_and_exports(tmp_path):
    file = saved(tmp_path, starters()["refund_approval"])
    ran = document("run", file.name, "--answer", '"approve"', cwd=tmp_path)
    assert ran["path"] == ["look_up", "ask_manager", "refund"]
    written = document("export", file, "--out", tmp_path / "out")["files"]
    assert {"graph.py", "test_graph.py", "langgraph.json", ".env.example"} < set(written)
    assert not {"server.py", "demo_tools.py"} & set(written)


def test_the_command_shows_python_and_runs_it_only_with_yes(tmp_path):
    trace = tmp_path / "ran"
    content = with_python(trace)
    file = saved(tmp_path, content)
    accept(risks(read_draft(content)))  # having been accepted before is not enough
    for words in (["draw", file], ["export", file, "--out", tmp_path / "out"]):
        error = document(*words, status=2)["error"]
        assert all(part in error for part in ("outer/own", str(trace), "--yes"))
    export_draft(read_draft(content))
    assert not trace.exists()
    assert document("run", file, "--yes")["values"] == {"x": "ran"}


def test_the_worker_loads_no_python_that_was_not_accepted(workspace, tmp_path):
    drafts, content = workspace.service(Drafts), with_python(tmp_path / "ran")
    reading, where = drafts.save(content, None, accept=False)
    assert [risk.node for risk in reading.unaccepted] == ["outer/own"]
    assert "ran" in drafts.source(content)
    for attempt in (drafts.graph, lambda each: drafts.export(each, server=False)):
        with pytest.raises(InputError, match="has not been accepted"):
            attempt(content)
    assert not drafts.save(content, where, accept=True)[0].unaccepted
    assert "outer/own" in [node.name for node in drafts.graph(content).topology.nodes]
    assert not (tmp_path / "ran").exists()


def test_a_shell_layer_needs_accepting_too_and_hidden_characters_show():
    stack = {"version": 1, "layers": [{"kind": "shell"}]}
    agent = {"kind": "agent", "name": "a", "stack": stack, "prompt": "Hi", "into": "x"}
    with pytest.raises(InputError, match="has not been accepted"):
        graph(draft([field("x")], [agent]))
    hiding = {"kind": "python", "name": "a", "code": "x = 1 # \x1b[2K\u202e\rimport os"}
    assert risks(read_draft(draft([], [hiding])))[0].text == "x = 1 # \\x1b[2K\\u202e\nimport os"


def test_a_workshop_runs_no_python_even_if_accepted(tmp_path, monkeypatch):
    content = with_python(tmp_path / "ran")
    accept(risks(read_draft(content)))
    monkeypatch.setenv(VARIABLE, "")  # so that it is put back
    Workshop("http://127.0.0.1:1").announce()
    with pytest.raises(InputError, match="In a workshop"):
        graph(content)


def test_two_tabs_never_overwrite_each_other_and_a_run_keeps_its_version(workspace):
    drafts, coupon = workspace.service(Drafts), starters()["coupon"]
    _, first = drafts.save(coupon, None, accept=False)
    run = workspace.start(drafts.graph(coupon).card.id, {"user_id": "U001", "amount": 5})
    _, mine = drafts.save(coupon | {"title": "Mine"}, first, accept=False)
    _, theirs = drafts.save(coupon | {"title": "Theirs"}, first, accept=False)
    assert mine.key == first.key != theirs.key
    assert list(drafts.saved().values())[:2] == ["Theirs", "Mine"]
    drafts.delete(mine.key)
    with pytest.raises(NotFoundError):
        drafts.open(mine.key)
    assert drafts.version(run.card.graph).draft["title"] == "Coupon"
