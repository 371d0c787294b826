"""A long conversation as a user reads it."""

import base64
import re

from playwright.sync_api import expect

from tests.browser.project.long_chat import REPLY, chart


def open_long_chat(bench):
    bench.open("long_chat").field("messages").fill("Hello")
    bench.start().press("Continue", until="finished")
    expect(bench.panel).to_contain_text("301 messages")


def test_a_long_chat_is_formatted_folded_and_copied(bench, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_long_chat(bench)
    talk = page.locator("[data-key=conversation]")
    reply = talk.locator("> [data-type=ai]").last
    assert talk.bounding_box()["height"] < 6000
    expect(reply.get_by_role("cell", name="North")).to_be_visible()
    expect(reply).to_contain_text("<b>Not bold</b>")
    talk.locator("img").last.scroll_into_view_if_needed()
    expect(talk.locator("img").last).to_have_js_property("naturalWidth", 250)
    expect(talk.locator(".gs-attachment").last).to_contain_text("audio/wav, 12 kB")

    def copied(button):
        button.click()
        expect(button).to_have_attribute("data-copied", "")
        return page.evaluate("navigator.clipboard.readText()")

    assert copied(reply.get_by_role("button", name="Copy the message")) == REPLY
    report = talk.locator(".gs-exchange").last
    assert report.bounding_box()["height"] < 250
    report.get_by_text("Show all").click()
    assert report.bounding_box()["height"] > 2000
    report.get_by_role("button", name="Load the rest").click()
    expect(report).to_contain_text("The end.")
    page.get_by_role("switch", name="Exact text").click()
    expect(reply).to_contain_text("| North | +12% |")
    bench.tab("State")
    assert chart(60) in copied(bench.button("Copy messages"))


def test_the_chat_box_takes_attachments(bench, page):
    bench.open("long_chat").field("messages").fill("Look")
    picker = bench.panel.get_by_label("Attach a file")
    picker.set_input_files({"name": "none.pdf", "mimeType": "", "buffer": b""})
    expect(bench.panel.get_by_role("alert")).to_contain_text("none.pdf is empty")
    files = {"chart.png": base64.b64decode(chart(1)), "a.pdf": b"%PDF", "b.pdf": b"%PDF"}
    picker.set_input_files([{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()])
    bench.press("Remove b.pdf")
    expect(bench.button("Remove b.pdf")).to_have_count(0)
    bench.start()
    expect(bench.panel.locator("img")).to_have_js_property("naturalWidth", 250)
    expect(bench.panel.locator(".gs-attachment")).to_have_text("a.pdf application/pdf, 4 bytes")
    page.reload()
    expect(bench.tab("Input").locator(".gs-attached > *")).to_have_count(2)
    expect(bench.field("messages")).to_have_value("Look")


_COPY = """async ([png, text]) => {
    const bytes = Uint8Array.from(atob(png), (each) => each.charCodeAt(0));
    const kinds = { "image/png": new Blob([bytes], { type: "image/png" }) };
    if (text) kinds["text/plain"] = text;
    await navigator.clipboard.write([new ClipboardItem(kinds)]);
}"""


def test_attachments_can_be_pasted_and_dropped(bench, page, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    box, attached = bench.open("weather_agent").field("messages"), page.locator(".gs-attached > *")
    box.fill("")
    for text in ("Cells, with a picture of them", ""):
        page.evaluate(_COPY, [chart(1), text])
        box.press("Control+v")
    expect(attached).to_have_count(1)

    (file := tmp_path / "notes.txt").write_text("Buy milk.", encoding="utf-8")
    browser = page.context.new_cdp_session(page)
    for count, target in enumerate((box, bench.panel.locator(".gs-attach")), 2):
        area = target.bounding_box()
        at = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2}
        data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": kind, "data": data, **at})
        expect(attached).to_have_count(count)
    bench.start()
    expect(bench.panel).to_contain_text(re.compile("Cells, with a picture of them.*Buy milk", re.S))
    expect(bench.panel.locator("img")).to_have_js_property("naturalWidth", 250)
