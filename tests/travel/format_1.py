"""A run file's records as format 1 had them, with whole values that a test can change."""

import json
from collections import defaultdict

from graphstep.compat.serde import pack
from graphstep.project.run_files.records import read_records
from graphstep.storage.checkpoint_rows import contents_of
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.nodes import Frozen
from graphstep.storage.values.to_stock import StockThawer


def in_format_1(content):
    records = list(read_records(content))
    parts = {record[1]: record[2] for record in records if record[0] == "graphstep_parts"}
    stock = StockThawer(lambda _: parts, Keeper()).read
    old, writes = [], defaultdict(list)
    for record in records:
        match record:
            case ["graphstep_events", *start, "node", node]:
                old.append(["graphstep_events", *start, "msgpack", pack(stock(node))])
            case ["graphstep_writes", run, checkpoint, task, _, path, channel, _, node]:
                writes[run, checkpoint].append([task, path, channel, "msgpack", pack(stock(node))])
            case ["graphstep_checkpoints", run, namespace, id, parent, _, node]:
                checkpoint, metadata, values, _ = contents_of(Frozen(node, source=lambda _: parts))
                checkpoint["channel_values"] = {key: stock(v.node) for key, v in values.items()}
                rest = ["msgpack", pack(checkpoint), json.dumps(metadata), writes[run, id]]
                old.append(["checkpoint", run, namespace, id, parent, *rest])
            case [table, *_] if table not in ("graphstep_parts", "inexact"):
                old.append(record)
    return old
