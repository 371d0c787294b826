"""Exports in a clean environment, which has only their own requirements."""

import json

from graphstep.features.builder.export import export_draft
from graphstep.features.builder.files import starters
from graphstep.features.builder.model import read_draft
from graphstep.features.codegen.export import write_files
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.stack import read_stack
from graphstep.features.middleware.stacks.export import export_stack
from tests.install.test_install import PINNED, environment, pytestmark, run  # noqa: F401

# Posts two turns of one thread, then answers once too often, and prints what came back.
TALK = """
import json, sys
from fastapi.testclient import TestClient
from server import app

def post(**turn):
    reply = TestClient(app).post("/stream", json={"thread_id": "t", **turn})
    events = [block.split("\\n") for block in reply.text.split("\\n\\n")[:-1]]
    return reply.status_code, [(name[7:], json.loads(data[6:])) for name, data in events]

request, answer = json.loads(sys.argv[1])
print(json.dumps([post(input=request), post(resume=answer), post(resume=answer)]))
"""


def test_a_draft_and_a_stack_pass_their_tests_and_serve(tmp_path):
    refund, guarded = starters()["refund_approval"], PRESETS["guarded"]
    write_files(export_draft(read_draft(refund), server=True), tmp_path / "draft")
    write_files(export_stack(read_stack(guarded), server=True), tmp_path / "stack")
    needs = ("--requirements", tmp_path / "draft/requirements.txt", "pytest")
    python = environment(tmp_path, *needs, *PINNED) / "python"
    approval = {"decisions": [{"type": "approve"}]}
    for name, made, answer in (("draft", refund, "approve"), ("stack", guarded, approval)):
        run(python, "-m", "pytest", "--quiet", cwd=tmp_path / name)
        turns = json.dumps([made["examples"][0]["input"], answer])
        asked, answered, again = json.loads(run(python, "-c", TALK, turns, cwd=tmp_path / name))
        assert [event for event, _ in asked[1]][:2] == ["thread", "update"]
        assert (asked[1][-1][0], answered[1][-1][0], again[0]) == ("interrupt", "done", 409)
        assert "Refunded" in json.dumps(answered[1][-1])
