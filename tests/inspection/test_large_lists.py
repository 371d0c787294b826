"""Search, a key's history and Compare, where each step returns a long list to change a few rows."""

import random
import uuid
from typing import TypedDict

import pytest
from langgraph.graph import END, START, StateGraph

from graphstep import Debugger
from graphstep.analysis.comparison import compare, compare_states
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.search import key_history, search

ROWS, STEPS = 1500, 6


class Ledger(TypedDict):
    seed: int
    turn: int
    odd_turn: int
    book: dict


def revise(state):
    """Insert, remove or replace a row, with a new UUID each time."""
    dice, turn = random.Random(state["seed"] * 100 + state["turn"]), state["turn"]
    rows = list(state["book"]["rows"])
    place = dice.randrange(len(rows))
    new = {"note": "odd" if turn == state["odd_turn"] else f"turn-{turn}", "ref": str(uuid.uuid4())}
    rows[place : place + dice.randint(0, 2)] = [new]
    if dice.random() < 0.5:
        rows = [row for row in rows if row["note"] != f"turn-{turn - 2}"]
    return {"turn": turn + 1, "book": {"rows": rows}}


GRAPH = (
    StateGraph(Ledger)
    .add_node(revise)
    .add_edge(START, "revise")
    .add_conditional_edges("revise", lambda state: END if state["turn"] == STEPS else "revise")
    .compile()
)


def _ran(debugger, seed):
    rows = [{"note": f"Row {number} of the ledger", "ref": ""} for number in range(ROWS)]
    return debugger.start(
        {"seed": seed, "turn": 0, "odd_turn": -1, "book": {"rows": rows}}
    ).resume()


@pytest.mark.parametrize("seed", range(4))
def test_a_search_finds_just_the_snapshots_that_hold_the_text(seed):
    with Debugger(GRAPH) as debugger:
        run = _ran(debugger, seed)
        states = [snapshot.values for snapshot in run.history()]
        for text in [*(f"turn-{turn}" for turn in range(STEPS + 1)), "Row 777 of"]:
            holding = [at for at, state in enumerate(states) if text in str(state)]
            assert [hit.at for hit in search(Inspector(run), text.upper())] == holding
        turns = key_history(Inspector(run), "turn", None, None, 0).writes
        assert [write.became for write in turns] == [str(turn) for turn in range(STEPS + 1)]


@pytest.mark.parametrize("seed", range(4))
def test_compare_passes_over_new_ids_and_finds_the_one_real_difference(seed):
    with Debugger(GRAPH) as debugger:
        run = _ran(debugger, seed)
        first, again = Inspector(run), Inspector(_ran(debugger, seed))
        assert compare(first, again).parting is None
        assert all(key.same for key in compare_states(first, again, (STEPS, STEPS), None).keys)

        odd = Inspector(run.fork(run.history()[0].id, set={"odd_turn": 3}).resume())
        parting = compare(first, odd).parting
        assert (parting.step, parting.kind) == (4, "output")
        assert [(each.before, each.after) for each in parting.changes] == [('"turn-3"', '"odd"')]
