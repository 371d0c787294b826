"""`graphstep batch`, as a real process."""

import json
import subprocess
import sys

from tests.cli.support import CHECKOUT, document, graphstep
from tests.experiments.conftest import PROJECT


def test_json_has_each_row_and_repeat_in_order(tmp_path):
    (tmp_path / "t.csv").write_text("Coupons\nUser ID;Amount\n007;50\n;\nU001;\n", "utf-8-sig")
    options = ("--repeat", 2, "--out", "all.jsonl")
    runs = document("batch", "coupon", "t.csv", *options, cwd=tmp_path, status=1)
    assert [run["status"] for run in runs] == ["finished", "finished", "failed", "failed"]
    assert runs[0]["input"] == {"user_id": "007", "amount": 50}
    assert (runs[1]["values"]["result"], runs[1]["error"]) == (
        "Sent a coupon worth 50 to 007.",
        None,
    )
    assert (runs[2]["error"]["type"], runs[2]["error"]["node"]) == ("KeyError", "send_coupon")
    assert [*map(json.loads, (tmp_path / "all.jsonl").read_bytes().splitlines())] == runs


def test_the_report_compares_variants_and_the_command_outlives_a_hanging_node(tmp_path):
    (tmp_path / "t.tsv").write_text(f"do\tnote\nsay a\tx\nawait {tmp_path}/never\tx\n")
    options = ("--against-context", '{"shout": true}', "--max-seconds", 2)
    result = graphstep("batch", f"{PROJECT}/langgraph.json:moody", tmp_path / "t.tsv", *options)
    assert result.returncode == 1
    assert "The column `note` is no input" in result.stderr
    assert "This makes 4 runs." in result.stderr
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert {"A moody B moody · shout true", "a 1 0", "A 0 1", "(timed out) 1 1"} <= {*lines}
    assert "line 3: It was stopped at the limit of 2 s." in lines


def test_bad_input_is_refused_in_words(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("user_id;amount\nU001;1.000\n")
    for arguments, words in (
        ([tmp_path / "none.csv"], "cannot be read"),
        ([table, "--out", table], "would overwrite"),
        ([table], "1.000 could be 1 or 1000. Say which the decimal mark is. Add --decimal"),
    ):
        assert words in document("batch", "coupon", *arguments, status=2)["error"]


def test_help_and_the_page_load_no_heavy_library():
    script = (
        "import sys, components.experiments.actions, graphstep.cli.commands.batch;"
        "print([name for name in ('pandas', 'openpyxl', 'langchain_core') if name in sys.modules])"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True)
    assert result.stdout.strip() == b"[]", result.stderr
