"""No test is skipped for want of a feature on the pinned versions, and those count as known."""

from importlib import import_module

import pytest

from graphstep.compat import versions
from graphstep.compat.wire_format import SAFE_TYPES
from tests.oracle import ask_oracle, patched
from tests.versions.features import LACKING, RAISES_HANDLED_ERRORS_AGAIN


def test_the_pinned_versions_lack_nothing_that_a_test_asks_for():
    assert not import_module("tests.engine.shapes").ABSENT
    assert not LACKING
    assert not RAISES_HANDLED_ERRORS_AGAIN


def test_the_pinned_versions_are_the_newest_known():
    assert versions.installed() == {name: newest for name, (_, newest) in versions.KNOWN.items()}


@pytest.mark.parametrize(
    ("name", "version", "is_known"),
    [
        ("langgraph", "1.0.10rc1", True),
        ("langgraph", "1.2.0a3", False),
        ("langgraph", "1.3.70", False),
        ("langgraph", "2.0.0", False),
        ("langchain-core", "0.3.80", False),
        ("langgraph-checkpoint", "5.0.0", False),
    ],
)
def test_which_versions_need_no_self_check(name, version, is_known):
    assert versions.are_known(versions.installed() | {name: version}) is is_known


def test_our_safe_types_are_langgraphs():
    theirs = import_module("langgraph.checkpoint.serde._msgpack")
    assert SAFE_TYPES == theirs.SAFE_MSGPACK_TYPES


def test_a_patch_would_be_seen_and_the_oracle_has_none(tmp_path):
    from graphstep import Debugger
    from tests.engine.shapes import line

    with Debugger(line([], "a"), tmp_path / "runs.sqlite") as debugger:
        debugger.start({"trail": []})
        assert "BaseTool.run" in patched()
        assert ask_oracle(patched) == []
