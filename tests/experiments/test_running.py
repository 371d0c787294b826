"""Experiments in a real worker, on graphs that misbehave."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest

from graphstep.errors import InputError, NotFoundError
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import Design, Query, Share, UnrunTable, Variant
from graphstep.models.providers.choice import ModelChoice
from graphstep.worker.api import Command
from tests.projects.support import until
from tests.providers.endpoint import Endpoint, Reply
from tests.secrets.stored import in_database


def counts(report):
    return {count.value: count.runs for count in report.counts}


def stored_bytes(desk):
    return in_database(desk.db)


def test_no_row_stops_the_rest(desk, tmp_path):
    rows = f"do,amount\nfail\nask\nloop\nawait {tmp_path}/go\nsay a,ten\nsay b\n"
    report = desk.ran("moody", rows, at_once=1, max_nodes=5, max_seconds=2)
    entries = desk.entries(report)
    statuses = ["failed", "interrupted", "paused", "stopped", "failed", "finished"]
    assert [entry["status"] for entry in entries] == statuses
    assert [row.results[0][0].error for row in report.rows] == [
        "ValueError in act: as asked",
        "",
        "It was paused at the limit of 5 nodes.",
        "It was stopped at the limit of 2 s.",
        "rows.csv, line 6, `amount`: 'ten' is not a whole number.",
        "",
    ]
    assert entries[-1]["values"] == {"do": "say b", "result": "b"}
    assert (report.shown["unfinished"], report.still_busy) == (5, 1)
    assert ("act", "act") in {(e.source, e.target) for e in report.summaries[0].topology.edges}
    (tmp_path / "go").touch()


def test_runs_go_at_once_and_come_back_in_order(desk):
    report = desk.ran("moody", "do\nmeet a\nmeet b\nmeet c\n", repeat=2, at_once=3)
    assert [entry["values"]["result"] for entry in desk.entries(report)] == list("aabbcc")


def test_agreement_stability_and_differences_are_counted(desk):
    design = Design((Variant("moody"), Variant("moody", {"shout": True})), repeat=2)
    report = desk.ran(design, "do,Expected result\nsay a,a\nsay 1,2\nsay b,\nfail,c\n")
    assert (report.field, report.expected) == ("result", "Expected result")
    assert [summary.agreement for summary in report.summaries] == [Share(2, 6)] * 2
    assert counts(report)["a"] == (2, 0)
    assert [(wanted, got.value) for wanted, got in report.mistakes] == [
        ("2", "1"),
        ("c", "(failed)"),
    ]
    differing = desk.report(report.experiment.id, show="differing")
    assert [row.line for row in differing.rows] == [2, 4]
    assert counts(desk.report(report.experiment.id, field="(status)"))["failed"] == (2, 2)

    report = desk.ran("moody", "do\nvary\nsay a\nsay b\n", repeat=3)
    assert (report.summaries[0].stability, report.shown["unstable"]) == (Share(2, 3), 1)


@pytest.mark.parametrize(("graph", "own"), [("remembering", []), ("made", ["direct {}"])])
def test_rows_share_no_memories_with_each_other_or_the_project(desk, graph, own):
    def plain_run(word):
        run = desk.workspace.start(graph, {"do": word}).card.id
        desk.workspace.command(run, Command("continue"), wait=30)
        return desk.workspace.value(run, "result").text

    plain_run("before")
    report = desk.ran(graph, "do\nrow1\nrow2\n", repeat=2, at_once=1)
    for entry in desk.entries(report):
        assert entry["values"]["result"] == [key.format(entry["input"]["do"]) for key in own]
    remembered = plain_run("after")
    assert "before" in remembered
    assert "row" not in remembered


def test_a_row_opens_as_the_run_that_was_counted_and_only_then_is_listed(desk):
    before = {card.id for card in desk.workspace.runs()}
    report = desk.ran("moody", "do\nvary\nask\n", repeat=2)
    experiment_id, entries = report.experiment.id, desk.entries(report)
    assert {card.id for card in desk.workspace.runs()} == before

    varied, asking = (desk.service.open_run(experiment_id, index).id for index in (1, 2))
    assert desk.workspace.value(varied, "result").text == str(entries[1]["values"]["result"])
    (question,) = desk.workspace.run(asking).questions
    desk.workspace.command(asking, Command("answer", value={question.id: "yes"}), wait=30)
    assert desk.workspace.value(asking, "result").text == "yes"
    assert desk.entries(report) == entries

    desk.service.delete(experiment_id)
    assert {card.id for card in desk.workspace.runs()} == before | {varied, asking}
    with pytest.raises(NotFoundError):
        desk.report(experiment_id)
    with closing(sqlite3.connect(desk.db)) as connection:
        dump = "\n".join(connection.iterdump())
    assert experiment_id not in dump
    assert entries[0]["run"] not in dump


def test_every_repeat_asks_a_paid_model_anew_within_its_limit(desk):
    with Endpoint() as endpoint:
        model = ModelChoice("big", endpoint.url, key="sk-never-stored")
        design = Design((Variant("chatty"),), repeat=3, max_model_calls=2)
        estimate = desk.service.estimate(design, 2, model)
        assert estimate.text.startswith("This makes 6 runs. Each may call big (127.0.0.1")
        assert desk.service.estimate(design, 2).models == ()
        assert not endpoint.requests
        report = desk.ran(design, "amount\n2\n9\n", model)
        assert len(endpoint.requests) == 12
    assert counts(report) == {"Hello from the endpoint.": (3,), "(hit a limit)": (3,)}
    assert (report.models, report.offline, report.summaries[0].model_calls) == (("big",), False, 2)
    assert b"sk-never-stored" not in stored_bytes(desk)


def test_a_csv_download_holds_no_formula_and_reads_back(desk):
    rows = "do,=note\nsay =1+1,@x\n"
    report = desk.ran("moody", rows)
    text = desk.service.download(report.experiment.id, "csv", Query()).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["'=note"], row["output.result"], row["run.status"]) == ("'@x", "'=1+1", "finished")
    assert desk.entries(desk.ran("moody", text))[0]["input"] == {"do": "say =1+1"}


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (Design((Variant("moody", {"nope": 1}),)), "context does not fit"),
        (Design((Variant("moody", None, {"recursion_limit": 0}),)), "recursion_limit"),
        (Design((Variant("moody"),), expected="label"), "has no column `label`"),
        (Design((Variant("moody"),), repeat=1000), "101,000 runs, and the limit is 100,000"),
    ],
)
def test_a_bad_design_is_refused_before_anything_is_stored(desk, design, words):
    before = desk.service.experiments()
    with pytest.raises(InputError, match=words):
        desk.start(design, "do\n" + "say a\n" * 101)
    assert desk.service.experiments() == before


def test_cancel_and_restart_keep_what_ran_and_the_rest_can_follow(desk, tmp_path):
    rows = f"do\nvary\nawait {tmp_path}/go\nsay c\n"
    secretive = Design((Variant("moody", {"api_key": "hunter2-hunter2"}),), at_once=1)
    cancelled, cut, keyed = (desk.start(d, rows, at_once=1) for d in ("moody", "moody", secretive))
    until(lambda: all(desk.report(each).experiment.done for each in (cancelled, cut, keyed)))
    desk.service.cancel(cancelled)
    (first,) = desk.entries(desk.report(cancelled))

    desk.restart()
    (tmp_path / "go").touch()
    assert [desk.ended(each).experiment.state for each in (cancelled, cut)] == [
        "cancelled",
        "cut off",
    ]
    assert {cancelled, cut} <= {each.id for each in desk.service.experiments()}
    assert desk.service.estimate_rest(cut).runs == 2
    for each in (cancelled, cut):
        desk.service.resume(each)
        assert desk.ended(each).summaries[0].statuses == {"finished": 3}
    assert desk.entries(desk.report(cancelled))[0] == first

    desk.ended(keyed)
    assert b"hunter2" not in stored_bytes(desk)
    with pytest.raises(InputError, match="secrets were not stored"):
        desk.service.resume(keyed)


def test_a_column_for_an_untracked_secret_is_used_and_is_in_no_record_or_download(desk):
    report = desk.ran("moody", "do,token\nsay I got hush-7x7x,hush-7x7x\nsay b,hush\n")
    assert [entry["values"]["result"] for entry in desk.entries(report)] == ["I got <secret>", "b"]
    for kind in ("csv", "jsonl"):
        content = desk.service.download(report.experiment.id, kind, Query())
        assert b"hush" not in content and b"I got <secret>" in content
    query = "SELECT text FROM graphstep_documents"
    with closing(sqlite3.connect(desk.db)) as connection:
        assert "hush" not in str(connection.execute(query).fetchall())


def test_an_unrun_table_outlasts_a_restart_without_its_secrets(desk):
    def unrun(key, text, **context):
        return UnrunTable(key, Variant("moody", context), read_table("t", text.encode(), ["do"]))

    plain = unrun("plain", "do\nsay a\n", shout=True)
    keyed = unrun("keyed", "do\nsay b\n", api_key="hunter3-hunter3")
    for each in (plain, keyed, unrun("column", "do,token\nsay c,hunter3-hunter3\n")):
        desk.service.keep_unrun(each)
    desk.restart()
    latest, first = desk.service.unrun()
    assert (first, latest.table) == (plain, keyed.table)
    assert b"hunter3" not in stored_bytes(desk)
    desk.service.forget_unrun("keyed")
    assert desk.service.unrun() == (plain,)


@pytest.mark.parametrize("column", ["Category", "Team"])
def test_an_expected_column_brings_its_field_and_both_are_kept(gallery_desk, column):
    rows = "I was charged twice for my invoice.,Billing\nThe export stops with an error.,technical"
    first = gallery_desk.ran("triage", f"Ticket,{column}\n{rows}")
    assert first.expected == {"Category": "Category", "Team": ""}[column]
    experiment_id, service = first.experiment.id, gallery_desk.service
    assert service.expect(experiment_id, column) == Query("category", column)
    assert service.count_by(experiment_id, "category") == Query("category", column)
    report = gallery_desk.report(experiment_id)
    assert (report.field, report.summaries[0].agreement) == ("category", Share(2, 2))
    assert [entry["agrees"] for entry in gallery_desk.entries(report)] == [True, True]
    assert service.count_by(experiment_id, "urgency") == Query("urgency", "")
    assert service.expect(experiment_id, column) == Query("category", column)


def test_misses_are_not_split_by_case_and_downloads_name_the_variants(desk):
    design = Design((Variant("moody"), Variant("moody", {"shout": True})))
    report = desk.ran(design, "do,expected\nsay a,Bee\nsay a,BEE\n")
    assert [(wanted, got.value, got.runs) for wanted, got in report.mistakes] == [
        ("Bee", "a", (2, 2))
    ]
    text = desk.service.download(report.experiment.id, "csv", Query()).decode("utf-8-sig")
    second = list(csv.DictReader(io.StringIO(text)))[1]
    assert (second["run.label"], second["run.context"]) == ("moody · shout true", '{"shout": true}')


@pytest.mark.parametrize("graph", ["chatty", "apologetic"])
def test_a_refused_key_halts_counts_nothing_and_a_new_key_goes_on(desk, graph):
    with Endpoint() as endpoint:
        endpoint.replies.extend([Reply(), *[Reply(status=401, message="No {key}.")] * 3])
        first, second = (ModelChoice("big", endpoint.url, key=f"sk-{n}-abcdefgh") for n in "12")
        report = desk.ran(graph, "amount\n" + "1\n" * 6, first, at_once=1)
        experiment = report.experiment
        assert (experiment.state, experiment.done, len(endpoint.requests)) == ("halted", 1, 4)
        assert "refused the key (401)" in experiment.problem
        assert first.key.encode() not in stored_bytes(desk)
        assert counts(report) == {"Hello from the endpoint.": (1,)}
        other = ModelChoice("small", endpoint.url)
        assert "5 runs. Each may call big" in desk.service.estimate_rest(experiment.id, other).text

        desk.service.resume(experiment.id, second)
        report = desk.ended(experiment.id)
        assert [request.key for request in endpoint.requests[4:]] == [second.key] * 5
    assert (report.experiment.state, report.experiment.problem) == ("finished", "")
    assert counts(report) == {"Hello from the endpoint.": (6,)}


def test_a_request_that_is_refused_fails_its_run_is_no_call_and_can_be_run_again(desk):
    with Endpoint() as endpoint:
        endpoint.replies.append(Reply(status=400))
        report = desk.ran("chatty", "amount\n1\n1\n", ModelChoice("big", endpoint.url), at_once=1)
        assert (report.experiment.state, report.experiment.failed) == ("finished", 1)
        failed, good = desk.entries(report)
        assert (failed["model_calls"], good["model_calls"]) == (0, 1)
        desk.service.resume(report.experiment.id, failed=True)
        report = desk.ended(report.experiment.id)
    assert (report.experiment.failed, report.summaries[0].statuses) == (0, {"finished": 2})
    assert desk.entries(report)[1] == good


def test_what_0_2_0_counted_as_a_miss_for_a_refused_key_is_put_off(desk):
    with Endpoint() as endpoint:
        endpoint.replies.extend([Reply(), *[Reply(status=400)] * 2])
        model = ModelChoice("big", endpoint.url)
        table = "amount,expected\n" + "1,Hello from the endpoint.\n" * 3
        name = desk.ran("chatty", table, model, at_once=1).experiment.id
        refused = '{"type": "OpenAIAuthenticationError", "message": "Error code: 401", "node": "a"}'
        change = "UPDATE graphstep_documents SET text = {} WHERE {} = ? AND name = ?"
        with closing(sqlite3.connect(desk.db)) as db, db:
            older = "json_remove(text, '$.failed', '$.put_off')"
            db.execute(change.format(older, "name"), [name, name])
            older = "json_set(text, '$.error', json(?), '$.model_calls', 1)"
            db.execute(change.format(older, "kind"), [refused, f"experiment:{name} outcome", "2"])
        desk.restart()
        report = desk.report(name)
        assert report.experiment in desk.service.experiments()
        assert (report.experiment.state, report.experiment.failed) == ("halted", 1)
        assert "401" in report.experiment.problem
        assert (report.summaries[0].agreement, len(desk.entries(report))) == (Share(1, 2), 2)
        desk.service.resume(name, model)
        report = desk.ended(name)
    assert (report.experiment.state, report.summaries[0].agreement) == ("finished", Share(2, 3))
