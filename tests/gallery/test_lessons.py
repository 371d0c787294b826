import re
import tomllib
from contextlib import closing

import pytest

from graphstep.errors import InputError, LoadError, RunStateError
from graphstep.features.lessons.format import read_lessons
from graphstep.features.lessons.player import Player, Tutor
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.project import gallery, open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.cli.support import CHECKOUT, document
from tests.providers.endpoint import Endpoint, Reply

LESSON = """
[[lesson]]
graph = "count"

[[lesson.stop]]
first = [{ input = { n = 1 } }]
ask = "What is `n` after one step?"
choices = [2, 3]
then = ["step"]
watch = "n"
expect = 2
why = "Each node adds one."
"""
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    n: int

add = lambda state: {"n": state["n"] + 1}
graph = StateGraph(State).add_sequence([("a", add), ("b", add)]).add_edge(START, "a").compile()
"""


@pytest.fixture
def project(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "count.py").write_text(GRAPH)
        (tmp_path / "langgraph.json").write_text('{"graphs": {"count": "./count.py:graph"}}')
        (tmp_path / "lessons").mkdir(exist_ok=True)
        (tmp_path / "lessons" / "one.toml").write_bytes(text.encode(encoding))
        return open_project(tmp_path)

    return write


def test_every_graph_has_a_lesson_and_every_lesson_comes_out_as_it_says():
    played = document("lessons")
    assert [each["problem"] for each in played if each["problem"]] == []
    graphs = [*(card.id for card in gallery().cards), "custom_middleware"]  # That has two.
    assert sorted(each["graph"] for each in played) == sorted(graphs)


def test_a_teacher_is_told_where_a_run_disagrees(project):
    wrong = LESSON.replace("expect = 2", "expect = 3")
    stuck = LESSON.replace('["step"]', '[{ answer = "yes" }]')
    broken, noted = (LESSON.replace('"n"', watch) for watch in ('"n / 0"', '"n  # the count"'))
    played = document("lessons", project(noted + wrong + stuck + broken).file, status=1)
    assert played[0]["problem"] is None
    assert "lesson[3].stop[0] could not be played. `(n / 0)" in played[3]["problem"]
    assert played[1]["problem"].endswith("one.toml: lesson[1].stop[0] expects 3, but got 2.")
    assert "lesson[2].stop[0] could not be played. It gives an answer" in played[2]["problem"]


def test_a_guess_that_could_not_be_judged_makes_its_moves_only_once(project, tmp_path):
    opened = project(LESSON.replace('"n"', '"1 / (n - 2)"'))  # which fails after just one step
    with closing(connect(opened, tmp_path / "runs.sqlite")) as workspace:
        player = Player(workspace, *workspace.service(Tutor).lessons())
        for _ in range(2):
            with pytest.raises(InputError, match="division by zero"):
                player.guess(0)


def test_a_guess_is_judged_by_the_run_even_after_the_learner_has_moved_it(project, tmp_path):
    opened = project(LESSON.replace("expect = 2", "expect = 3"))
    with closing(connect(opened, tmp_path / "runs.sqlite")) as workspace:
        player = Player(workspace, *workspace.service(Tutor).lessons())
        workspace.command(player.run.card.id, Command("continue"), wait=30)
        assert player.guess(0).is_right
        project(LESSON.replace('"n"', '"n.__class__"'))
        with pytest.raises(LoadError, match=r"lesson\[0\]\.stop\[0\]\.watch: .* is private"):
            workspace.service(Tutor).lessons()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"count"',
            '"cuont"',
            "lesson[0].graph names no graph of the project. Did you mean count?",
        ),
        ("why =", "whys =", "lesson[0].stop[0].whys is not a known key. Did you mean why?"),
        ('"step"', '"setp"', 'lesson[0].stop[0].then[0] should be "step"'),
        ("expect = 2", "expect = 4", "stop[0].expect should be one of [2, 3]."),
        ("[2, 3]", "[2]", "stop[0].choices should list two or more"),
        ("[2, 3]", '[2, "2"]', "stop[0].choices has two that are equal"),
        ("[2, 3]", "[2, 1, true]", "stop[0].choices has two that are equal"),
        ("What is `n` after one step?", " ", "stop[0].ask is empty."),
        pytest.param("expect = 2", f"expect = {'9' * 5000}", "is not valid TOML", id="digits"),
        ('watch = "n"', "", "stop[0].watch should be text, but is null or missing."),
        ('watch = "n"', "watch = n", "is not valid TOML: Invalid value (at line 10, column 9)"),
        ("{ input = { n = 1 } }", '{ start = "One" }', "first[0].start names no example of count"),
        ("first = [{ input = { n = 1 } }]", "", "stop[0].first should begin with {input"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_place(project, old, new, message):
    with pytest.raises(LoadError, match=r"one\.toml") as raised:
        read_lessons(project(LESSON.replace(old, new)))
    assert message in str(raised.value)


def test_a_file_as_windows_saves_it(project):
    (lesson,) = read_lessons(project(LESSON.replace("\n", "\r\n"), "utf-8-sig"))
    assert lesson.stops[0].why == "Each node adds one."
    with pytest.raises(LoadError, match="not in UTF-8"):
        read_lessons(project(LESSON, "utf-16"))


def test_a_file_named_in_capitals_and_a_blank_title(project, tmp_path):
    opened = project(LESSON.replace('"count"', '"count"\ntitle = ""'))
    (tmp_path / "lessons" / "one.toml").rename(tmp_path / "lessons" / "ONE.TOML")
    assert [lesson.title for lesson in read_lessons(opened)] == ["count"]


def test_make_run_installs_what_the_whole_course_needs():
    extras = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    needed = {re.match(r"[\w-]+", each)[0] for each in extras["optional-dependencies"]["deep"]}
    assert needed <= set(re.findall(r"^(.+?)==", (CHECKOUT / "requirements.txt").read_text(), re.M))


def test_a_lesson_asks_the_chosen_model_and_a_bookmark_asks_nothing_again(project, tmp_path):
    second = LESSON.partition('"count"')[2].replace("first = [{ input = { n = 1 } }]", "")
    opened = project(LESSON + second.replace("expect = 2", "expect = 3"))
    asking = "from graphstep.models import chat_model\nmodel = chat_model()\n"
    (tmp_path / "count.py").write_text(
        asking + GRAPH.replace("+ 1}", '+ bool(model.invoke("Hi"))}')
    )
    with closing(connect(opened, tmp_path / "runs.sqlite")) as workspace, Endpoint() as endpoint:
        (lesson,) = workspace.service(Tutor).lessons()
        model = ModelChoice("big", endpoint.url)
        player = Player(workspace, lesson, model)
        player.guess(1)
        assert len(endpoint.requests) == 1

        def reloaded():
            run = workspace.run(player.run.card.id)
            return Player(workspace, lesson, model, bookmark=player.bookmark, run=run)

        # The second time, the first has moved the run, so the lesson gets back in a new one.
        for requests in (2, 4):
            again = reloaded()
            assert again.judgements == player.judgements
            again.advance()
            assert (again.guess(1).is_right, len(endpoint.requests)) == (True, requests)
        offline = Player(workspace, lesson)
        offline.model = model  # chosen once the lesson has begun
        assert (offline.guess(0).is_right, len(endpoint.requests)) == (True, 5)
        for bookmark in ("x", "2_0.0_0.0-", "1-", "0_2.0-"):
            with pytest.raises(InputError, match="no such place"):
                Player(workspace, lesson, bookmark=bookmark)


@pytest.mark.parametrize(
    "reply", [Reply(status=503), Reply(fault="drops"), Reply(fault="ends"), None]
)
def test_a_prediction_is_not_judged_if_the_model_gave_no_whole_answer(tmp_path, reply):
    with closing(connect(gallery(), tmp_path / "runs.sqlite")) as workspace:
        lessons = workspace.service(Tutor).lessons()
        lesson = next(each for each in lessons if each.graph == "weather_agent")
        with Endpoint() as endpoint:
            endpoint.will(*[reply] * 5)
            player = Player(workspace, lesson, ModelChoice("big", endpoint.url))
            if reply is None:
                endpoint.__exit__()
            with pytest.raises(RunStateError, match="nothing is judged"):
                player.guess(0)
        assert not player.judgements
