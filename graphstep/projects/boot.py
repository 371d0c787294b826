"""The script that a worker process runs.

It loads graphstep from where this file is, and adds nothing to `sys.path`: graphstep need
not be installed, and what lies beside it must not be visible to the user's project.
"""

import json
import os
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    spec = spec_from_file_location("graphstep", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["graphstep"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["graphstep"])

    # With these, it is the command line, run again on the project's Python.
    sys.argv += json.loads(os.environ.pop("GRAPHSTEP_COMMAND", "[]"))
    import_module("graphstep.cli" if sys.argv[1:] else "graphstep.projects.worker").main()
