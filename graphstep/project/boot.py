"""The script that every process on a project's Python runs. Its argument is the module to start.

It loads graphstep from where this file is, and adds nothing to `sys.path`: graphstep need
not be installed, and what lies beside it must not be visible to the user's project.
"""

import json
import os
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def load_graphstep(supplied: dict[str, str] | None = None) -> None:
    spec = spec_from_file_location("graphstep", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["graphstep"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["graphstep"])
    import_module("graphstep.project.supply").take_supply(supplied)


if __name__ == "__main__":
    load_graphstep()
    module = sys.argv.pop()
    sys.argv += json.loads(os.environ.pop("GRAPHSTEP_COMMAND", "[]"))
    import_module(module).main()
