"""Short ways to write a draft, and to run one."""

from itertools import pairwise

from graphstep.features.builder.checks import flaws
from graphstep.features.builder.edits import Guesses, edited, guess_fields
from graphstep.features.builder.loading import build_graph
from graphstep.features.builder.model import read_draft
from graphstep.views import END, START


def field(name, type="text", **more):
    return {"name": name, "type": type, **more}


def sets(name, values, **more):
    rows = [{"field": key, "value": value} for key, value in values.items()]
    return {"kind": "set", "name": name, "sets": rows, **more}


def edge(source, target, when="", **more):
    return {"source": source, "target": target, "when": when, **more}


def draft(fields, nodes, edges=None, **more):
    """With no edges, the nodes run in turn."""
    names = [START, *(node["name"] for node in nodes), END]
    edges = [edge(*pair) for pair in pairwise(names)] if edges is None else edges
    return {"version": 1, "fields": fields, "nodes": nodes, "edges": edges, **more}


def graph(document):
    return build_graph(read_draft(document))


def after(document, *edits):
    """The draft after some edits in one sitting, made as the page makes them."""
    guesses = Guesses()
    for name, *arguments in edits:
        before = read_draft(document).model_dump()
        document, _ = edited(before, name, *arguments)
        guesses = guess_fields(before, document, name, arguments[0], guesses)
    return read_draft(document).model_dump()


def messages_of(document):
    return [flaw.message for flaw in flaws(read_draft(document))]


def evaluate(expression, **state):
    fields = [field(name, input=True) for name in state] + [field("out")]
    return graph(draft(fields, [sets("work", {"out": expression})])).invoke(state)["out"]
