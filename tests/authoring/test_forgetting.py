"""What each edit of a stack or a draft leaves behind is let go, unless something still needs it."""

import gc
import sys
from contextlib import closing

import pytest

from graphstep.authoring import execution
from graphstep.authoring.agent import build_agent
from graphstep.authoring.api import Stacks
from graphstep.authoring.drafts.api import Drafts
from graphstep.authoring.drafts.files import starters
from graphstep.authoring.stack import read_stack
from graphstep.authoring.versions import UNUSED_DAYS
from graphstep.errors import NotFoundError
from graphstep.experiments.api import Experiments
from graphstep.experiments.views import Design, Table, Variant
from graphstep.findings import Trouble
from graphstep.middleware.variants import variant_id
from graphstep.projects.client import connect
from graphstep.projects.project import gallery
from graphstep.storage.database import Database
from graphstep.structure.source import node_source
from tests.authoring.stacks import layer, stack


def test_a_module_goes_with_its_last_graph(monkeypatch):
    def modules():
        return {name for name in sys.modules if name.startswith("authored_")}

    def agent(number):
        gc.collect()
        return build_agent(read_stack(stack(layer("guard", reply=f"Reply {number}"))))

    monkeypatch.setattr(execution, "RECENT_MODULES", 2)
    before = modules()
    first = agent(0).with_config(tags=["a copy"])
    for number in range(1, 6):
        agent(number)
    assert len(modules() - before) == 3
    assert "def before_model" in node_source(first, "Guard.before_model").text
    del first
    agent(5)
    assert len(modules() - before) == 2
    assert "def before_model" in node_source(agent(0), "Guard.before_model").text


def test_a_version_is_deleted_once_it_is_old_and_nothing_names_it(tmp_path):
    file, hello = tmp_path / "runs.sqlite", {"messages": ["Hello"]}
    with connect(gallery(), file) as workspace:
        stacks, drafts = workspace.service(Stacks), workspace.service(Drafts)
        uses = ("run", "variant", "saved", "实验", "recent", "none")
        ids = {use: stacks.compose(stack(title=use)).graph.card.id for use in uses}
        ids |= {name: drafts.graph(starters()[name]).card.id for name in ("coupon", "loop")}
        workspace.start(ids["run"], hello)
        workspace.start(variant_id(ids["variant"], faults=[Trouble("timeout")]), hello)
        workspace.start(ids["loop"], {})
        stacks.save(ids["saved"])
        rows = Table("rows", ["messages"], [["Hello"]], [1])
        workspace.service(Experiments).start(Design((Variant(ids["实验"]),)), rows)
    with closing(Database(file)) as database:
        database.change("DELETE FROM graphstep_runs WHERE project LIKE 'experiment:%'")
        aging = "UPDATE graphstep_documents SET updated = updated - ? WHERE name <> ?"
        database.change(aging, [(UNUSED_DAYS + 1) * 24 * 3600, ids["recent"]])

    with connect(gallery(), file) as workspace:
        assert workspace.service(Stacks).saved() == ("saved",)
        assert workspace.service(Drafts).saved() == {}
        for unused in (ids.pop("none"), ids.pop("coupon")):
            with pytest.raises(NotFoundError, match="went unused"):
                workspace.graph(unused)
        assert [workspace.graph(each).card.id for each in ids.values()] == list(ids.values())
