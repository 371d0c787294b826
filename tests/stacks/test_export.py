"""`graphstep export`, and a stack as the GRAPH of other commands."""

import json

import pytest

from graphstep.errors import InputError
from graphstep.features.codegen.catalogue import KINDS
from graphstep.features.codegen.export import write_files
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.stack import read_stack
from graphstep.features.codegen.stack_source import source
from graphstep.features.middleware.stacks.export import export_stack
from graphstep.features.middleware.stacks.loading import read_stack_file
from tests.cli.support import document
from tests.exports import RUN_TESTS, python
from tests.stacks.stacks import layer, stack

OUTPUT = {"fields": [{"name": "reply", "description": 'The "reply",\nin {braces}.'}]}
EVERYTHING = stack(*map(layer, KINDS), output=OUTPUT, system_prompt="It's a long prompt. " * 9)
BLOCKING = PRESETS["pii"] | {"layers": [layer("pii", strategy="block")]}
DEFERRING = stack(layer("provider_tool_search", searchable_tools=["refund"]), tools=["refund"])
pytestmark = pytest.mark.filterwarnings("ignore:.*is in beta")


def saved(folder, content, encoding="utf-8"):
    file = folder / "my.stack.json"
    file.write_text(json.dumps(content), encoding=encoding)
    return file


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, each in (PRESETS | {"everything": EVERYTHING, "deferring": DEFERRING}).items():
        write_files(export_stack(read_stack(each)), folder / f"{name}_export")
    return folder


def test_every_export_passes_its_test_with_nothing_of_ours(exports):
    done = python("-c", RUN_TESTS, *exports.iterdir(), cwd=exports, MODEL="")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("2 passed") == len(PRESETS) + 1
    assert done.stdout.count("1 passed") == 1  # Only a provider's model can run `DEFERRING`.


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        (BLOCKING, "“A refund” cannot be exported. It fails, with PIIDetectionError"),
        (stack(examples=[{"title": "Odd", "input": {"messages": [5]}}]), "“Odd” cannot be"),
    ],
    ids=["blocked", "bad input"],
)
def test_a_stack_whose_example_fails_is_not_exported(failing, cause):
    with pytest.raises(InputError, match=f"{cause}.*Mend the stack, or remove that example"):
        export_stack(read_stack(failing))


def test_every_export_is_clean_for_ruff(exports):
    strict = "--select=E,W,F,I,B,UP,SIM,C4,RET,PTH,RUF", "--ignore=RUF001"
    for arguments in (["check"], ["check", *strict], ["format", "--diff"]):
        done = python("-m", "ruff", *arguments, "--no-cache", cwd=exports)
        assert done.returncode == 0, done.stdout + done.stderr


def test_an_export_holds_the_source_that_ran(exports):
    ran = source(read_stack(EVERYTHING)).text
    definitions = ran[ran.index("\n\n\n") :]
    assert definitions in (exports / "everything_export/graph.py").read_text(encoding="utf-8")
    assert "Fault" not in (exports / "production_export/graph.py").read_text(encoding="utf-8")


def test_files_in_the_way_are_kept_unless_forced(tmp_path):
    made = {"graph.py": "new", "more/same.py": "same", "other.py": "other"}
    write_files({"graph.py": "mine", "more/same.py": "same"}, tmp_path)
    with pytest.raises(InputError, match=r"different graph\.py\. Nothing was written"):
        write_files(made, tmp_path)
    assert (tmp_path / "graph.py").read_text() == "mine"
    assert not (tmp_path / "other.py").exists()
    write_files(made, tmp_path, force=True)
    assert (tmp_path / "graph.py").read_text() == "new"
    with pytest.raises(InputError, match="cannot be written"):
        write_files(made, tmp_path / "graph.py")


def test_the_command_writes_a_project_that_runs_as_its_stack_does(tmp_path):
    file = saved(tmp_path, PRESETS["guarded"], encoding="utf-8-sig")
    written = document("export", file.name, "--out", "out", cwd=tmp_path)["files"]
    assert {"graph.py", "langgraph.json", ".env.example"} < set(written)
    assert "langgraph==" in (tmp_path / "out/requirements.txt").read_text()
    request = json.dumps(PRESETS["guarded"]["examples"][0]["input"])
    of_stack = document("run", file.name, cwd=tmp_path)
    assert of_stack["status"] == "interrupted"
    assert of_stack["path"] == document("run", tmp_path / "out", "--input", request)["path"]


def test_a_file_cannot_turn_the_shell_on_by_itself(tmp_path, monkeypatch):
    file = saved(tmp_path, stack(layer("shell")))
    assert "GRAPHSTEP_ALLOW=shell" in document("run", file, status=2)["error"]
    monkeypatch.setenv("GRAPHSTEP_ALLOW", "file_search, shell")
    assert read_stack_file(file).active[0].kind == "shell"


def test_a_bad_file_is_refused_with_its_place(tmp_path):
    file = saved(tmp_path, stack(layer("pii", detector="[")))
    error = document("export", file, "--out", tmp_path / "out", status=2)["error"]
    assert "layers.0.detector: This is not a regular expression" in error
    assert not (tmp_path / "out").exists()
