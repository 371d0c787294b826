from hypothesis import given, settings
from hypothesis import strategies as st

from components.screen.link import Link


def log(link, first, last, client="tab", **more):
    events = [{"seq": seq, "action": "step", "value": seq} for seq in range(first, last + 1)]
    return {"token": link.token, "client": client, "events": events, **more}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["click", "rerun", "reply"])))
def test_each_click_is_carried_out_once_however_reruns_fall(happenings):
    link, clicks, acknowledged, done = Link(), 0, 0, []
    latest = None
    for happening in [*happenings, "rerun"]:
        if happening == "click":
            clicks += 1
            latest = log(link, acknowledged + 1, clicks)
        elif happening == "rerun":
            done += [event.value for event in link.receive(latest)]
        else:
            acknowledged = link.receipt()["ack"]
    assert done == list(range(1, clicks + 1))


def test_a_log_from_before_a_restart_is_not_carried_out():
    assert Link().receive(log(Link(), 1, 3)) == []


def test_only_what_the_browser_lacks_is_sent():
    link = Link()
    first = link.parts(same="a", changed="b")
    held = {name: part["digest"] for name, part in first.items()}
    link.receive(log(link, 1, 1, parts=held, run="r", moments=900))
    second = link.parts(same="a", changed="c")
    assert [part.get("body") for part in second.values()] == [None, "c"]
    assert (link.moments_held("r"), link.moments_held("another")) == (900, 0)


def test_a_new_link_says_which_events_the_one_before_it_carried_out():
    old = Link()
    old.receive(log(old, 1, 2))
    new = Link(old)
    assert new.receive(log(old, 1, 3)) == []
    assert (new.receipt()["client"], new.receipt()["ack"]) == ("tab", 2)
