"""Run files, and steps as tests."""

import random
import shutil
import sqlite3
import subprocess
import sys

import ormsgpack
import pytest
import zstandard

from graphstep import InputError, RunStateError
from graphstep.analysis.views import Edit
from graphstep.features.builder.api import Drafts
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.run_files.records import graph_in, read_records
from tests.builder.drafts import draft, field
from tests.travel.conftest import Desk
from tests.travel.format_1 import in_format_1

APPROVE = {"decisions": [{"type": "approve"}]}


def packed(records):
    rows = [ormsgpack.packb(record) for record in records]
    body = b"".join(len(row).to_bytes(4) + row for row in rows)
    return b"graphstep run file 1\n" + zstandard.compress(body)


def test_a_run_and_its_forks_open_elsewhere_and_go_on_with_their_own_memories(shop, tmp_path):
    shop.travel.remember(None, ("shop",), "visits", {"n": 4})
    shop.travel.remember(None, ("private",), "diary", {"text": "not for the file"})
    run = shop.ran("shop", {"want": "pen"})
    fork = shop.travel.fork(run, Edit(0, {"want": "ink"})).card.id
    content = shop.travel.export_run(fork).content
    assert graph_in(content) == "shop"
    assert "not for the file" not in str(list(read_records(content)))
    elsewhere = Desk(shop.project, tmp_path / "other.sqlite")
    with elsewhere.workspace:
        copy = elsewhere.travel.import_run(content)
        source, _ = elsewhere.travel.family(copy.id)
        assert (source.card.status, elsewhere.shown(source.card.id)) == (
            "interrupted",
            shop.shown(run),
        )
        elsewhere.answer(elsewhere.go(copy.id).card.id, "yes")
        assert elsewhere.shown(copy.id)["receipt"].startswith('"Kim ink 5 5')
        assert elsewhere.travel.memories(None).total == 0


def test_a_run_whose_graph_is_not_here_shows_but_does_not_go_on(desk, shop):
    run = desk.ran("agent_as_node")
    copy = shop.travel.import_run(desk.travel.export_run(run).content)
    assert shop.workspace.graph(copy.graph).card.title == "agent_as_node"
    assert shop.workspace.topology(copy.id) == desk.workspace.topology(run)
    for at in range(desk.workspace.run(run).snapshots):
        for look in ("state", "effects", "conversation", "model_call"):
            assert getattr(shop.workspace, look)(copy.id, at) == getattr(desk.workspace, look)(
                run, at
            )
    with pytest.raises(RunStateError, match="does not have its graph"):
        shop.go(shop.travel.fork(copy.id, Edit(1)).card.id, "step")


def test_opening_a_file_runs_nothing_that_it_names(desk, shop, tmp_path):
    marker = tmp_path / "made"
    call = ormsgpack.Ext(0, ormsgpack.packb(["os", "mkdir", str(marker)]))
    records = in_format_1(desk.travel.export_run(desk.ran("parallel")).content)
    records[0][1] = records[0][1].replace("_operator:add", "os:rename")
    writes = [write for record in records if record[0] == "checkpoint" for write in record[-1]]
    for write in writes:
        if write[2] == "found":
            write[-1] = ormsgpack.packb([call])
    for where in (desk, shop):
        copy = where.travel.import_run(packed(records))
        assert str(marker) in where.workspace.effects(copy.id, 1)[0].writes[0].preview
        where.shown(copy.id, 1)
    assert not marker.exists()
    writes[0][-2] = "pickle"
    with pytest.raises(InputError, match="not safe to read"):
        desk.travel.import_run(packed(records))


def test_a_bad_file_is_refused_and_stores_nothing(desk):
    content = desk.travel.export_run(desk.ran("agent_as_node")).content
    before = list(sqlite3.connect(desk.db).iterdump())
    for bad, says in [
        (b"", "not a graphstep run file"),
        (content.replace(b"file 2", b"file 3", 1), "newer graphstep"),
        (content[:-40], "damaged"),
        (content[:100] + b"\0\0\0" + content[103:], "damaged"),
    ]:
        with pytest.raises(InputError, match=says):
            desk.travel.import_run(bad)
    assert list(sqlite3.connect(desk.db).iterdump()) == before
    rng = random.Random(1)
    for records in [list(read_records(content)), in_format_1(content)] * 50:
        changed = [list(record) for record in records]
        record = rng.choice(changed)
        record[rng.randrange(len(record))] = rng.choice([None, -1, "x", "{}", b"\xc1", [], 1.5])
        runs = len(desk.workspace.runs())
        try:
            desk.workspace.run(desk.travel.import_run(packed(changed)).id)
        except InputError:
            assert len(desk.workspace.runs()) == runs


def pytest_of(folder):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", folder]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder).stdout


def test_each_step_exports_as_a_test_that_passes_and_can_fail(desk, shop, tmp_path):
    guarded, bought = (
        desk.ran("guarded_agent"),
        shop.ran("shop", {"want": 'a "pen"\n笔'}, context={"name": "Jo"}),
    )
    desk.answer(guarded, APPROVE), shop.answer(bought, "yes")
    names = [
        "send",
        "command",
        "reducers",
        "coupon_with_writer",
        "runaway_agent",
        "refund_approval",
        "streaming",
    ]
    runs = [
        (desk, run)
        for run in (guarded, desk.ran("coupon", {"user_id": "U001"}), *map(desk.ran, names))
    ]
    files = [
        where.travel.export_test(run, step.id)
        for where, run in [*runs, (shop, bought)]
        for step in where.steps(run)
    ]
    functional = desk.ran("functional")
    first, *_, last = desk.steps(functional)
    files.append(desk.travel.export_test(functional, last.id))
    with pytest.raises(InputError, match="cannot be run by itself"):
        desk.travel.export_test(functional, first.id)
    shutil.copytree(shop.project.file.parent, tmp_path, dirs_exist_ok=True)
    for number, file in enumerate(files):
        assert str(shop.project.file.parent).encode() not in file.content
        (tmp_path / f"test_{number}.py").write_bytes(file.content)
    wrong = next(file for file in files if file.name == "test_check_blacklist.py").content
    (tmp_path / "test_wrong.py").write_bytes(wrong.replace(b"U001", b"U666"))
    report = pytest_of(tmp_path)
    assert f"1 failed, {len(files)} passed" in report, report
    assert "FAILED test_wrong.py" in report


def test_a_step_of_a_draft_or_a_stack_is_tested_on_another_machine(desk, tmp_path, monkeypatch):
    drafts = desk.workspace.service(Drafts)
    node = {"kind": "python", "name": "double", "code": 'return {"n": state["n"] * 2}'}
    document = draft([field("n", "integer", input=True)], [node])
    drafts.save(document, None, accept=True)
    stack = {"version": 1, "layers": [{"kind": "pii", "pii_type": "email"}]}
    agent = desk.workspace.service(Stacks).compose(stack).graph.card.id
    runs = desk.ran(drafts.graph(document).card.id, {"n": 4}), desk.ran(agent, {"messages": "Hi"})
    for run in runs:
        file = desk.travel.export_test(run, desk.steps(run)[0].id)
        assert desk.db.name.encode() not in file.content
        (tmp_path / file.name).write_bytes(file.content)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert "2 passed" in (report := pytest_of(tmp_path)), report
    assert not (tmp_path / "data").exists()
