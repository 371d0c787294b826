"""The Runs page lists all that the database has, and any of it opens."""

import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from graphs.send import graph
from graphstep import Debugger
from graphstep.engine.origin import this_program
from tests.browser.screens import run_row


def test_runs_arrive_are_filtered_and_open_without_their_graph(app, bench, page):
    db = app.log.parent / "runs.sqlite"
    page.goto("/runs")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    with Debugger(graph, db, name="größe", project="/gone") as debugger:
        done = debugger.start({"invoices": ["ÄRGER-1"]}).resume()
        debugger.start({"invoices": ["other"]})
    with Debugger(graph, db, name="send", project="visitor1x:gallery") as debugger:
        visitors = debugger.start({"invoices": ["ÄRGER-2"]})
    with Debugger(graph, db, name="removed", project="gallery") as debugger:
        orphan = debugger.start({"invoices": ["INV-7"]}).resume()
    expect(run_row(page, orphan.id)).to_contain_text(this_program())
    expect(run_row(page, visitors.id)).to_have_count(0)

    rows = page.locator("[data-run]")
    page.get_by_label("Graph", exact=True).select_option("größe")
    expect(rows).to_have_count(2)
    page.get_by_label("Status").select_option("paused")
    expect(rows).to_contain_text(["other"])
    expect(rows).to_have_count(1)
    bench.press("Clear")
    expect(run_row(page, orphan.id)).to_be_visible()
    page.get_by_label("Search the runs").fill("ärger")
    expect(rows).to_have_count(1)
    expect(run_row(page, done.id)).to_be_visible()
    expect(page).to_have_url(re.compile("text="))

    # As in a database of 0.2.0, no shape was kept.
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("DELETE FROM graphstep_documents WHERE text LIKE '%\"gr\\u00f6%'")
    rows.get_by_role("button", name="Open").click()
    bench.says("finished")
    expect(bench.value("checked")).to_contain_text("ÄRGER-1: not valid")
    expect(bench.node("check_one")).to_be_visible()
    expect(bench.tab("Trace")).to_contain_text("invoice ÄRGER-1")

    page.goto("/runs?graph=removed")
    run_row(page, orphan.id).get_by_role("button", name="Open").click()
    expect(page.get_by_role("alert")).to_contain_text("no graph called 'removed'")
    expect(bench.value("checked")).to_contain_text("INV-7: valid")
    expect(bench.button("Start")).to_be_disabled()
