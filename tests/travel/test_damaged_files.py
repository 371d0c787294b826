"""Run files that are whole as files, but hold what no run could have written."""

import copy
import json

import ormsgpack
import pytest
from langgraph.checkpoint.serde.jsonplus import EXT_PYDANTIC_V2

from graphstep import InputError, NotFoundError, StorageError
from graphstep.analysis.views import Edit
from graphstep.features.middleware.api import Layers
from graphstep.project.run_files.records import write_records
from graphstep.worker.diagnosis.api import Diagnosis
from tests.travel.format_1 import in_format_1

SEQ, DATA, VALUE, CONTENT = 2, 4, 6, 6


@pytest.fixture(scope="module")
def original(desk):
    return in_format_1(desk.travel.export_run(desk.ran("guarded_agent")).content)


@pytest.fixture
def records(original):
    return copy.deepcopy(original)


def last(records, kind):
    """The last record of a table, or of a kind of event."""
    return [each for each in records if kind in (each[0], *each[3:4]) and each != ["end"]][-1]


def refused(desk, records):
    before = desk.workspace.runs()
    with pytest.raises(InputError, match="damaged"):
        desk.travel.import_run(write_records(records))
    return desk.workspace.runs() == before


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("step", {"name": {"x": "y"}}),
        ("step", {"frame": "nowhere"}),
        ("step", {"notes": ["missing"]}),
        ("step", {"seconds": float("nan")}),
        ("boundary", {"superstep": "<b>"}),
        ("boundary", {"outer": "root"}),
        ("snapshot", {"next": {"model": 10**12}}),
        ("model", {"tokens": {"many": 1}}),
    ],
    ids=str,
)
def test_an_event_with_impossible_data_is_refused(desk, records, kind, change):
    event = last(records, kind)
    event[DATA] = json.dumps(json.loads(event[DATA]) | change)
    assert refused(desk, records)


@pytest.mark.parametrize(
    ("kind", "place", "value"),
    [
        ("end", SEQ, 2**63 - 1),
        ("model", VALUE, ormsgpack.packb({"texts": ["unknown"], "replies": []})),
        ("step", VALUE, ormsgpack.packb([[]])),
        ("settings", VALUE, ormsgpack.packb({"config": {"configurable": [1]}, "context": None})),
        ("graphstep_texts", 3, "1.5"),
        ("run", 3, 1e308),
    ],
)
def test_a_record_with_an_impossible_field_is_refused(desk, records, kind, place, value):
    last(records, kind)[place] = value
    assert refused(desk, records)


def test_a_write_that_is_not_bytes_is_refused(desk, records):
    writes = next(each[-1] for each in records if each[0] == "checkpoint" and each[-1])
    writes[0][-2:] = ["null", "text"]
    assert refused(desk, records)


def test_a_reply_whose_tokens_are_no_number_is_refused(desk, records):
    call = last(records, "model")
    kept = ormsgpack.unpackb(call[VALUE], ext_hook=lambda _, data: ormsgpack.unpackb(data))
    (reply,) = kept["replies"]
    reply[2]["usage_metadata"]["output_tokens"] = "many"
    kept["replies"] = [ormsgpack.Ext(EXT_PYDANTIC_V2, ormsgpack.packb(reply))]
    call[VALUE] = ormsgpack.packb(kept)
    assert refused(desk, records)


def test_an_early_checkpoint_must_be_one_too(desk, records):
    [each for each in records if each[0] == "checkpoint"][2][CONTENT] = ormsgpack.packb({})
    assert refused(desk, records)


def test_a_graph_that_cannot_be_drawn_is_refused(desk, records):
    shape = json.loads(records[0][1])
    shape["topology"]["edges"][0]["target"] = "nowhere"
    records[0][1] = json.dumps(shape | {"graph": "another"})
    assert refused(desk, records)


def test_a_message_without_content_shows_as_plain_data(desk, records):
    fields = ["langchain_core.messages.ai", "AIMessage", {"id": "bare"}, "model_validate_json"]
    for checkpoint in (each for each in records if each[0] == "checkpoint"):
        content = ormsgpack.unpackb(checkpoint[CONTENT], ext_hook=ormsgpack.Ext)
        content["channel_values"]["messages"] = [ormsgpack.Ext(5, ormsgpack.packb(fields))]
        checkpoint[CONTENT] = ormsgpack.packb(content)
    run = desk.travel.import_run(write_records(records))
    assert desk.shown(run.id, 0)["messages"] == '[{"id": "bare"}]'


def change_traces(records, **change):
    for step in (each for each in records if each[3:4] == ["step"]):
        kept = ormsgpack.unpackb(step[VALUE], ext_hook=ormsgpack.Ext)
        kept["notes"]["layers"][0] |= change
        step[VALUE] = ormsgpack.packb(kept)


@pytest.mark.parametrize("change", [{"node": 7}, {"given": {}}, {"layers": [[["a"], 1]]}])
def test_a_layer_trace_with_data_for_text_is_refused(desk, records, change):
    change_traces(records, **change)
    assert refused(desk, records)


def test_a_damaged_layer_trace_says_so_and_the_rest_of_the_run_shows(desk, records):
    change_traces(records, events=[{"kind": "return", "layer": 99}])
    run = desk.travel.import_run(write_records(records))
    with pytest.raises(StorageError, match="a layer trace"):
        desk.workspace.service(Layers).passage(run.id)
    with pytest.raises(StorageError, match="a layer trace"):
        desk.workspace.service(Diagnosis).examine(run.id, 60)
    with pytest.raises(NotFoundError, match="no layer trace 99"):
        desk.workspace.service(Layers).passage(run.id, None, 99)
    assert "messages" in desk.shown(run.id)


def test_what_needs_a_missing_checkpoint_says_so(desk):
    records = in_format_1(desk.travel.export_run(desk.ran("coupon")).content)
    records.remove([each for each in records if each[0] == "checkpoint"][1])
    run = desk.travel.import_run(write_records(records))
    with pytest.raises(StorageError, match="is missing"):
        desk.travel.preview(run.id, Edit(1, {"amount": 1}))


def test_a_step_that_names_a_missing_send_is_not_exported(desk, records):
    step = last(records, "step")
    step[DATA] = json.dumps(json.loads(step[DATA]) | {"send": 7})
    run = desk.travel.import_run(write_records(records))
    with pytest.raises(StorageError, match="the `Send` of"):
        desk.travel.export_test(run.id, step[SEQ])
