"""The gallery on a real model, from the app and from the command line."""

import json
import os

from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.models.api import Models
from tests.cli.support import document, graphstep
from tests.projects.support import settle
from tests.providers.endpoint import WORDS, Reply


def test_no_gallery_graph_stays_offline_once_a_model_is_chosen(endpoint, tmp_path):
    choice = ModelChoice("big", endpoint.url, cheap_model="small", retries=0)
    called = {}
    with connect(gallery(), tmp_path / "runs.sqlite") as workspace:
        models = workspace.service(Models)
        for card in gallery().cards:
            file = gallery().manifest.root / gallery().target(card.id).rpartition(":")[0]
            if "chat_model(" not in file.read_text(encoding="utf-8"):
                continue
            example = card.examples[0]
            config = {**(example.config or {}), "recursion_limit": 6}
            settings = {"context": example.context, "config": config, "model": choice}
            run_id = workspace.start(card.id, example.input, **settings).card.id
            workspace.command(run_id, Command("continue"))
            settle(workspace, run_id)
            called[card.id] = set(models.usage(run_id).prices)
            assert models.can_switch(run_id, None), card.id
    assert called.pop("runaway_agent") == {"offline (rule-based)"}
    assert set().union(*called.values()) == {"big", "small"}


def test_the_command_line_uses_the_environments_model_only_when_told(endpoint, tmp_path):
    lines = (f"LLM_BASE_URL={endpoint.url}", "LLM_MODEL=big", "LLM_API_KEY=from-the-file")
    (tmp_path / ".env").write_text("\n".join([*lines, 'LLM_EXTRA_BODY={"top_k": 3}']))
    shell = {name: text for name, text in os.environ.items() if not name.startswith("LLM_")}
    assert document("run", "weather_agent", cwd=tmp_path, env=shell)["status"] == "finished"
    assert endpoint.requests == []
    result = document("run", "weather_agent", "--model", "env", cwd=tmp_path, env=shell)
    assert result["values"]["messages"][-1]["content"] == "".join(WORDS)
    (request,) = endpoint.requests
    assert (request.key, request.body["top_k"]) == ("from-the-file", 3)


def test_the_command_line_says_that_it_waits(endpoint, tmp_path):
    endpoint.will(Reply(status=429, retry_after=1))
    shell = os.environ | {"LLM_BASE_URL": endpoint.url, "LLM_MODEL": "big"}
    result = graphstep("run", "weather_agent", "--model", "env", "--json", cwd=tmp_path, env=shell)
    assert json.loads(result.stdout)["status"] == "finished"
    assert "Next try after 1 s" in result.stderr
