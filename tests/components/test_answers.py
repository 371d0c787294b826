from components.workbench.answers import Answers
from graphstep.views import Approval, Question, RunCard, RunView

CALL = Approval("refund", {"amount": 99}, "", ("approve", "edit", "reject", "respond"))


def answers_to(*questions):
    card = RunCard("run", "project", "graph", "title", "interrupted", 0, 0.0, 0.0)
    return Answers.to(RunView(card, 1, 1, questions=questions))


def test_decisions_are_gathered_in_the_order_of_the_calls():
    answers = answers_to(
        Question("batch", "a", None, approvals=(CALL, CALL)),
        Question("single", "b", None, approvals=(CALL,), batched=False),
        Question("plain", "c", "How many?"),
    )
    answers.decide(3, "json", {"text": "null"})
    answers.decide(1, "edit", {"args": '{"amount": 1}'})
    answers.decide(2, "reject", {"text": "No"})
    assert answers.complete() is None
    answers.decide(0, "approve", {"text": "not wanted here"})
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 1}}}
    assert answers.complete() == {
        "batch": {"decisions": [{"type": "approve"}, edit]},
        "single": {"type": "reject", "message": "No"},
        "plain": None,
    }


def test_arguments_must_be_an_object():
    answers = answers_to(Question("id", "a", None, approvals=(CALL,)))
    answers.decide(0, "edit", {"args": "[1]"})
    assert "JSON object" in answers.errors[0]
    assert answers.complete() is None


def test_a_second_question_with_the_same_id_is_another_question():
    assert answers_to(Question("id", "a", "First?")).key != answers_to(Question("id", "a", "?")).key
