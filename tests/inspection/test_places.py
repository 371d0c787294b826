"""One number names a place in a run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstep.common.places import Places
from graphstep.errors import NotFoundError
from graphstep.views import Moment, Step


def places_of(outcomes):
    """From the outcomes of the steps that led to each snapshot."""
    return Places(
        Moment(index, "", {}, tuple(Step(100 * index + n, "a", each) for n, each in enumerate(led)))
        for index, led in enumerate(outcomes)
    )


def test_a_snapshot_is_named_by_the_steps_done_by_then():
    places = places_of([[], ["done"], [], ["interrupted"], ["done", "cached"], ["done"]])
    assert [places.name(index) for index in range(6)] == ["0", "1", "1.1", "1.2", "3", "4"]
    assert (places.phrase(0), places.phrase(2)) == ("at the start", "after step 1.1")
    assert (places.index("2"), places.step("2"), places.name(4, 400)) == (4, 400, "2")


@pytest.mark.parametrize("name", ["3", "1.2", "-1", "", "one", "²", "9" * 5000])
def test_a_place_that_the_run_lacks_is_refused(name):
    with pytest.raises(NotFoundError, match=r"It goes from 0 to 2\.$"):
        places_of([[], ["done"], [], ["done"]]).index(name)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["done", "cached", "failed"]), max_size=3), max_size=12))
def test_every_name_leads_back_to_its_snapshot(outcomes):
    places, every = places_of(outcomes), list(range(len(outcomes)))
    assert [places.index(places.name(index)) for index in every] == every
