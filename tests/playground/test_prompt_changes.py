"""Making a change to a prompt again, in a prompt that has moved on."""

import random

import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from graphstep.engine.playground.prompts import PromptChange, patched


@pytest.mark.parametrize("seed", range(50))
def test_a_change_holds_when_other_lines_have_changed(seed):
    chance = random.Random(seed)
    old = [f"rule {number}" for number in range(chance.randint(2, 8))]
    new = [
        line
        for rule in old
        for line in chance.choice([[rule], [rule], [], [f"{rule}!"], [rule, f"after {rule}"]])
    ]
    later = "\n".join(["Tuesday", *old, "Notes"])
    change = ("\n".join(["Monday", *lines]) for lines in (old, new))
    assert patched(later, *change) == "\n".join(["Tuesday", *new, "Notes"])


def test_a_sentence_is_changed_in_a_paragraph_that_has_the_time():
    old, new = "It is 9:00. Be brief. Sell.", "It is 9:00. Be kind. Sell."
    assert patched("It is 9:05. Be brief. Sell.", old, new) == "It is 9:05. Be kind. Sell."


def test_another_agents_prompt_is_left_alone():
    change = PromptChange("system", "You sell.\n\nBe brief.", "You sell.\n\nBe kind.")
    assert change.apply([SystemMessage("You sum up.\n\nBe exact.")]) is None
    assert change.apply([HumanMessage("You sell.\n\nBe brief.")]) is None


def test_a_prompt_in_blocks_keeps_its_mark_for_the_cache():
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    [changed] = PromptChange("system", "Be brief.", "Be kind.").apply([SystemMessage([block])])
    assert changed.content == [block | {"text": "Be kind."}]
