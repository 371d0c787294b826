"""The manual's way from a bug to a test works as it is typed, from top to bottom."""

import re

from bench.manual import blocks
from tests.docs.manual import typed, words


def test_from_exec_to_a_passing_test(tmp_path):
    (tmp_path / "shop.py").write_text(blocks("terminal.md", "python")[0].text, encoding="utf-8")
    ids = {}
    for block in blocks("terminal.md", "console"):
        for line, shown in block.commands():
            output = typed(line, shown, tmp_path, ids)
            if words(line)[1] == "runs":
                ids["RUN"] = output.split()[0]
            if words(line)[1] == "fork":
                ids["FORK"] = re.search(r"Saved as run (\w+)", output)[1]

    (tmp_path / "shop.py.bak").replace(tmp_path / "shop.py")
    typed(f"{line}  # exits with 1", ["KeyError"], tmp_path)
