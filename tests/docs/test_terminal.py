"""The manual's way from a bug to a test works as it is typed, from top to bottom."""

import re
import subprocess

from tests.docs.manual import blocks, variables, words


def test_from_exec_to_a_passing_test(tmp_path):
    (tmp_path / "shop.py").write_text(blocks("terminal.md", "python")[0].text, encoding="utf-8")
    ids = {}

    def typed(command):
        command = [ids.get(word, word) for word in command]
        return subprocess.run(
            command, cwd=tmp_path, env=variables(), capture_output=True, text=True
        )

    for block in blocks("terminal.md", "console"):
        for line, shown in block.commands():
            done = typed(command := words(line))
            assert done.returncode == 0, line + done.stdout + done.stderr
            assert [text for text in shown if text.strip(".") not in done.stdout] == []
            if command[1] == "runs":
                ids["RUN"] = done.stdout.split()[0]
            if command[1] == "fork":
                ids["FORK"] = re.search(r"Saved as run (\w+)", done.stdout)[1]

    (tmp_path / "shop.py.bak").replace(tmp_path / "shop.py")
    assert typed(command).returncode == 1
