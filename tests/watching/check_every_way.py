"""The law for programs, for every shape in every way. It is slow, so name this file to run it."""

import pytest

from tests.engine.shapes import SHAPES
from tests.watching.programs import WAYS
from tests.watching.test_law_for_programs import check


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", SHAPES)
def test_in_every_way(watcher, name, way):
    check(watcher, name, way, every_snapshot=way == "stream")
