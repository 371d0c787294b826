"""Someone else's database or run file runs no code, and no secret is stored inside an object."""

import dataclasses
import os
import sqlite3
from contextlib import closing

import ormsgpack
import pandas as pd
import pytest
import zstandard
from langchain_core.runnables import RunnablePassthrough
from pydantic import SecretStr

from graphstep import Debugger, InputError
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.project.run_files.records import inexact_in, read_records, write_records
from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import array, extension, pack
from tests.storage.samples import Cart, Price, Shelf, sequence

KEY = "sk-proj-" + "Zq7Lw2Xv9Kd4Tb8R" * 2


class Marker:
    """Loading its pickle makes a folder."""

    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.makedirs, (self.folder, 0o700, True)


@dataclasses.dataclass
class Account:
    name: str
    api_key: str


def holding(value):
    return sequence(lambda _: {"v": value, "w": (1, Price(cents=2))}, lambda s: {"out": s["v"]})


def imported(debugger, content):
    graph = debugger.resources.graph
    return debugger.open(
        import_run(debugger.resources.database, "python", content, lambda _: graph).id
    )


def test_a_pickle_is_loaded_only_by_the_user_who_stored_it(tmp_path, monkeypatch):
    made, db = tmp_path / "made", tmp_path / "runs.sqlite"
    graph = holding(Marker(made))
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({}).step().id
        debugger.open(run_id).history()[-1].values["v"]
    made.rmdir()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "someone else"))
    with Debugger(graph, db) as debugger:
        run = debugger.open(run_id).resume()
        export_run(debugger.resources, run_id)
    assert (made.exists(), run.values["w"]) == (False, (1, Price(cents=2)))
    assert "`v` held a Marker, which another user or machine stored" in run.view().notices[0]
    assert (tmp_path / "someone else/graphstep/signing.key").stat().st_mode & 0o077 == 0


def test_a_database_cannot_name_a_function_or_a_module_to_import(tmp_path, monkeypatch):
    made, db = tmp_path / "made", tmp_path / "runs.sqlite"
    (tmp_path / "on_import.py").write_text(f"import os; os.mkdir({str(made)!r})\nclass A: pass")
    monkeypatch.syspath_prepend(tmp_path)
    named = [
        ormsgpack.Ext(0, pack(["os", "mkdir", str(made)])),
        ormsgpack.Ext(2, pack(["on_import", "A", {}])),
        ormsgpack.Ext(nodes.OBJECT, pack(["on_import:A", bytes(16), "object", {}])),
    ]
    graph = holding(1)
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({}).step().id
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(
            "UPDATE graphstep_writes SET node = ? WHERE channel = 'v'", [pack(named)]
        )
    with Debugger(graph, db) as debugger:
        run = debugger.open(run_id)
        assert dict(run.driver.states.writes(run.reader.history.steps[0]))["v"] == [
            str(made),
            {},
            {},
        ]
    assert not made.exists()


def test_a_run_file_has_plain_data_and_says_what_is_not_exact(tmp_path):
    value = [pd.DataFrame({"a": [1]}), Shelf([(2,)]), Cart(3), RunnablePassthrough()]
    with Debugger(holding(value), tmp_path / "runs.sqlite") as debugger:
        content = export_run(debugger.resources, debugger.start({}).step().id)
        kinds = ["DataFrame", "Shelf", "Cart", "RunnablePassthrough"]
        assert inexact_in(content) == [("v", kind) for kind in kinds]
        assert "pandas" not in repr(list(read_records(content)))
        copy = imported(debugger, content)
        assert [notice.split()[3].rstrip(",") for notice in copy.view().notices] == kinds
        table, shelf, cart, runnable = copy.resume().values["out"]
    assert (table["columns"], table["data"], shelf, cart) == (["a"], [[1]], [[2]], {"item": 3})
    assert (type(runnable), copy.values["w"]) == (dict, (1, Price(cents=2)))


def part(name):
    return extension(nodes.PART, name.to_bytes(16))


@pytest.mark.parametrize(
    ("parts", "says"),
    [
        ([extension(nodes.PICKLE, pack(["Marker", bytes(16), b"."]))], "not safe to read"),
        ([part(0)], "damaged"),
        ([part(1)], "damaged"),
        ([*(array([part(n + 1)] * 10) for n in range(20)), pack("x")], "no value of over"),
    ],
    ids=["a pickle", "inside itself", "missing", "parts that multiply"],
)
def test_a_run_file_with_a_bad_part_is_refused_and_leaves_nothing(tmp_path, parts, says):
    with Debugger(holding(1), tmp_path / "runs.sqlite") as debugger:
        records = list(read_records(export_run(debugger.resources, debugger.start({}).step().id)))
        next(each for each in records if each[0] == "graphstep_writes")[-1] = part(0)
        records[2:2] = [["graphstep_parts", n.to_bytes(16), data] for n, data in enumerate(parts)]
        with pytest.raises(InputError, match=says):
            imported(debugger, write_records(records))
        assert len(debugger.resources.database.rows("SELECT id FROM graphstep_runs")) == 1


@pytest.mark.parametrize(
    "value",
    [Account("Ana", KEY), Cart({"password": KEY}), Shelf([KEY]), [SecretStr(KEY)]],
    ids=lambda value: type(value).__name__,
)
def test_a_secret_inside_an_object_is_not_stored_and_a_fork_still_has_it(tmp_path, value):
    with Debugger(holding(value), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({}).step()
        out = run.fork().resume().values["out"]
        assert (
            vars(out) == vars(value) if type(out) is Cart else out == value
        ) and out is not value
        rows = debugger.resources.database.rows("SELECT data FROM graphstep_parts")
        stored = [zstandard.decompress(data[1:]) if data[0] else data for (data,) in rows]
        stored.append(repr(list(read_records(export_run(debugger.resources, run.id)))).encode())
    stored += [file.read_bytes() for file in tmp_path.iterdir()]
    assert not any(KEY.encode() in each for each in stored)
