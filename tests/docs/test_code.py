"""The manual's Python runs, and its files open."""

import ast
import json
import subprocess
import sys
from itertools import pairwise

import pytest

from bench.app import ROOT
from bench.manual import BLOCKS, blocks
from graphstep.project.project import gallery
from tests.cli.support import document
from tests.docs.manual import assert_shows

EMBEDDING = blocks("screens.md", "python")[-1]
PYTHON = [each for each in BLOCKS if each.language == "python" and each != EMBEDDING]
# A text that follows a program on its page is what that program prints.
OUTPUTS = {
    program: output
    for program, output in pairwise(BLOCKS)
    if (program.language, output.language, output.page) == ("python", "text", program.page)
}


def test_no_block_is_left_untested():
    others = [each for each in BLOCKS if each.language not in ("sh", "console", "python")]
    assert [(each.page, each.language) for each in others if each not in OUTPUTS.values()] == [
        ("architecture.md", "mermaid"),
        ("builder.md", "json"),
        ("lessons.md", "toml"),
        ("middleware.md", "json"),
        ("projects.md", "json"),
        ("projects.md", "json"),
        ("proofs.md", "text"),
        ("stored-formats.md", "text"),
        ("workshops.md", "nginx"),
    ]


@pytest.mark.parametrize("block", PYTHON, ids=lambda block: block.page)
def test_python_runs(block, tmp_path):
    output = subprocess.check_output([sys.executable, "-c", block.text], cwd=tmp_path, text=True)
    if block in OUTPUTS:
        assert_shows(output, OUTPUTS[block].text.splitlines())


def test_the_embedding_is_the_one_that_the_browser_tests_run():
    def statements(code):
        return {ast.dump(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)}

    tested = (ROOT / "tests" / "browser" / "embedding_app.py").read_text(encoding="utf-8")
    assert statements(EMBEDDING.text) <= statements(tested)


@pytest.mark.parametrize("graph", ["refund.graph.json", "support.stack.json", ".:agent"])
def test_a_file_runs(graph, folder):
    assert document("run", graph, cwd=folder)["status"] == "finished"


def test_a_projects_example_is_its_input(folder):
    assert document("run", ".:triage", cwd=folder)["values"] == {"ticket": "I paid twice"}


def test_the_lesson_holds(tmp_path):
    manifest = {"graphs": {"coupon": f"{gallery().file.with_name('coupon.py')}:graph"}}
    (tmp_path / "langgraph.json").write_text(json.dumps(manifest), encoding="utf-8")
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons" / "a.toml").write_text(blocks("lessons.md", "toml")[0].text, "utf-8")
    assert len(document("lessons", tmp_path)) == 1
