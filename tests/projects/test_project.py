import codecs
import json
import subprocess
import sys

import pytest

from graphstep.errors import LoadError, NotFoundError
from graphstep.project.project import gallery, open_project
from graphstep.views import Example, GraphCard
from graphstep.worker.workspaces import app_projects
from tests.projects.support import write

MANIFEST = {"graphs": {"a": "./a.py:graph", "b": {"path": "b:graph", "description": "Bee"}}}


def test_a_folder_and_its_manifest_are_one_project(tmp_path, monkeypatch):
    write(tmp_path, {"langgraph.json": {**MANIFEST, "python_version": "3.12", "http": {}}})
    monkeypatch.chdir(tmp_path)
    project = open_project(".")
    assert {project, open_project(tmp_path / "langgraph.json")} == {project}
    assert project.name == tmp_path.name
    assert project.cards == (GraphCard("a", "a"), GraphCard("b", "b", "Bee"))


def test_graphstep_json_adds_titles_and_examples(tmp_path):
    examples = [{"title": "Hi", "input": {"x": 1}, "context": {"y": 2}}, {"input": 0}]
    cards = {"graphs": {"b": {"title": "蜜蜂", "group": "G", "examples": examples}}}
    write(tmp_path, {"langgraph.json": MANIFEST, "graphstep.json": cards})
    assert open_project(tmp_path).card("b") == GraphCard(
        "b", "蜜蜂", "Bee", "G", (Example("Hi", {"x": 1}, {"y": 2}), Example("Example 2", 0))
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_alike(tmp_path, encoding):
    text = json.dumps(MANIFEST, indent=2).replace("\n", "\r\n")
    write(tmp_path, {"langgraph.json": text.encode(encoding)})
    assert [card.id for card in open_project(tmp_path).cards] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("langgraph.json", '{"graphs": {\n"a": "x",\n}}', "line "),
        ("langgraph.json", "", "is empty"),
        ("langgraph.json", '{"graphs": "é"}'.encode("latin-1"), "not UTF-8"),
        ("langgraph.json", [], "the top level should be an object, but is a list"),
        ("langgraph.json", {}, "graphs should name a graph"),
        ("langgraph.json", {"graphs": {"a": 1}}, "graphs.a should be text, but is a number"),
        ("langgraph.json", {"graphs": {"a": {}}}, "graphs.a.path should be text"),
        ("langgraph.json", {**MANIFEST, "dependencies": "."}, "dependencies should be a list"),
        ("langgraph.json", {**MANIFEST, "env": []}, "env should be the path of an env file"),
        ("graphstep.json", {"graphs": {"a": {"tilte": ""}}}, "Did you mean title?"),
        ("graphstep.json", {"graphs": {"a": {"examples": [{}]}}}, 'examples[0] has no "input"'),
    ],
)
def test_a_bad_file_is_explained_with_its_place(tmp_path, name, content, words):
    write(tmp_path, {"langgraph.json": MANIFEST, name: content})
    with pytest.raises(LoadError) as caught:
        open_project(tmp_path)
    assert name in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("path", "words"),
    [("nowhere", "no file or folder"), (".", "has no langgraph.json"), ("a.txt", "not a project")],
)
def test_what_is_no_project_is_refused(tmp_path, path, words):
    write(tmp_path, {"a.txt": ""})
    with pytest.raises(LoadError, match=words):
        open_project(tmp_path / path)


def test_an_unknown_graph_gets_near_names():
    with pytest.raises(NotFoundError, match="Did you mean guarded_agent"):
        gallery().card("gaurded_agent")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("b = StateGraph(S)\nflow = b.compile()\nword = re.compile('x')", ["flow"]),
        ("builder: StateGraph = StateGraph[S](S).add_node(f)", ["builder"]),
        ("x = agents.create_agent(m).with_config(tags=[])\ny = x", ["y"]),
        ("from other import builder\nflow = builder.compile(name='x')", ["flow"]),
        ("@entrypoint()\ndef essay(topic): ...\n@task\ndef part(): ...", ["essay"]),
        ("def make(config):\n  b = StateGraph(S)\n  return b.compile()", ["make"]),
        ("async def make():\n  async with x:\n    yield create_agent(m)", ["make"]),
        ("def make(model):\n  return create_agent(model)\none = make(1)", ["one"]),
        ("from other import build\ngraph = build()\nother = build()", ["graph"]),
        ("a = create_agent(m)\ndef node(state):\n  return a.invoke(state)", ["a"]),
        ("b = StateGraph(S)\nif __name__ == '__main__':\n  g = b.compile()", ["b"]),
        ("raise SystemExit", []),
    ],
)
def test_a_python_file_lists_its_graphs_without_running(tmp_path, source, names):
    write(tmp_path, {"flow.py": codecs.BOM_UTF8 + source.encode()})
    assert [card.id for card in open_project(tmp_path / "flow.py").cards] == names


def test_a_python_file_with_a_syntax_error_names_the_line(tmp_path):
    write(tmp_path, {"flow.py": "x = 1\ndef broken(:\n"})
    with pytest.raises(LoadError, match=r"flow\.py, line 2: SyntaxError"):
        open_project(tmp_path / "flow.py")


def test_the_app_shows_the_users_project_before_the_gallery(tmp_path, monkeypatch):
    assert [project.key for project in app_projects()] == ["gallery"]
    monkeypatch.setenv("GRAPHSTEP_PROJECT", str(gallery().file))
    assert app_projects() == (gallery(),)
    monkeypatch.setenv("GRAPHSTEP_PROJECT", str(write(tmp_path, {"langgraph.json": MANIFEST})))
    assert app_projects() == (open_project(tmp_path), gallery())


def test_the_apps_side_never_imports_langchain():
    script = """
import sys
import graphstep.cli
from graphstep.worker.api import Command
from graphstep.worker.workspaces import app_projects, close_workspaces, workspace

project = app_projects()[0]
run = workspace(project).start("weather_agent", project.card("weather_agent").examples[0].input)
workspace(project).command(run.card.id, Command("continue"), wait=60)
assert workspace(project).conversation(run.card.id).total == 4
assert workspace(project).model_call(run.card.id).reply
close_workspaces()
print([name for name in sys.modules if name.startswith(("lang", "pydantic", "streamlit"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
