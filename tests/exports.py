"""Running the tests of exported stacks and drafts."""

import os
import subprocess
import sys

# Each export has its own `graph`, so its modules are forgotten before the next.
RUN_TESTS = """
import sys, pytest
sys.modules["graphstep"] = None
for folder in sys.argv[1:]:
    assert pytest.main(["-q", "-p", "no:cacheprovider", "--rootdir", folder, folder]) == 0, folder
    for name in [n for n, m in sys.modules.items() if folder in str(getattr(m, "__file__", ""))]:
        del sys.modules[name]
"""


def python(*arguments, cwd, **variables):
    environment = os.environ | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
