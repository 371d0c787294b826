"""A visitor's copy of the teacher's run: its line of steps, and nothing else of its family."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections import defaultdict
from typing import Any

from graphstep.errors import GraphstepError, InputError
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.settings import MEGABYTE
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.project.run_files.records import check_unpacked, read_records, write_records
from graphstep.storage.documents import Documents
from graphstep.views import RunCard

MOST_MB = 20
"""The most bytes that one run may unpack to, since each visitor gets a copy."""

_Record = list[Any]
# The graph of such an id is a document of that kind and name. A variant's id holds its base's.
_DOCUMENT = re.compile(r"(?:variant:)*((stack|draft):[^~]+)")


def copy_for(host: VisitorHost, card: RunCard) -> RunCard:
    """Copy a run by way of a run file, so that the visitor gets no secret, path or live object."""
    _hand_over_graph(host, card.graph)
    with host.teacher.using(card.id) as run:
        content = export_run(run.reader.resources, card.id, alone=True)
    try:
        check_unpacked(content, MOST_MB * MEGABYTE)
    except InputError:
        raise InputError(f"In a workshop, a run of over {MOST_MB} MB cannot be forked.") from None
    records = list(read_records(content))
    content = host.hider.run_file(write_records(_without_other_memories(records)))
    return import_run(host.database, host.project.key, content, host.compiled)


def _hand_over_graph(host: VisitorHost, graph_id: str) -> None:
    """Raises if the graph is not for visitors."""
    found = _DOCUMENT.match(graph_id)
    if found:
        name, kind = found.groups()
        Documents(host.database).put(kind, name, Documents(host.teacher.database).get(kind, name))
    try:
        host.graph(graph_id)
    except GraphstepError:
        if found:
            Documents(host.database).delete(kind, name)
        raise


def _without_other_memories(records: list[_Record]) -> list[_Record]:
    """Of the store's versions, leave those that some snapshot saw. Other runs wrote there too."""
    seen = defaultdict(list)
    for table, owner, *row in records[1:-1]:
        if table == "graphstep_events" and row[1] == "snapshot":
            seen[owner].append(json.loads(row[2])["store"])
    kept = {}
    for _, owner, version, data, *_ in (r for r in records if r[0] == "graphstep_store"):
        if (first_to_see := bisect_left(seen[owner], version)) < len(seen[owner]):
            item = json.loads(data)
            kept[owner, first_to_see, *item["namespace"], item["key"]] = version
    versions = set(kept.values())
    return [each for each in records if each[0] != "graphstep_store" or each[2] in versions]
