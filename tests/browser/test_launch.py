"""What a first visit loads, in the browser and in the app."""

from playwright.sync_api import expect

from bench.app import graphstep, open_graph


def test_a_first_diagram_needs_one_stylesheet_and_no_large_library(visit, tmp_path):
    with graphstep(tmp_path) as app, visit() as context:
        page, replies = context.new_page(), []
        page.on("response", lambda reply: replies.append(reply))
        open_graph(page, app, "coupon")

        assert [reply.url for reply in replies if not reply.ok] == []
        ours = [reply for reply in replies if "/web/" in reply.url]
        assert sum(reply.url.endswith(".css") for reply in ours) == 1
        assert all("immutable" in reply.headers["cache-control"] for reply in ours)
        assert page.request.get(ours[0].url + ".missing").status == 404
        libraries = " ".join(each.path for each in app.processes()[0].memory_maps())
        assert [name for name in ("numpy", "pandas", "pyarrow", "PIL") if name in libraries] == []


def test_start_works_before_the_inspector_has_come(bench):
    bench.open("coupon")
    bench.page.locator("#gs-input").evaluate("form => form.remove()")
    bench.start()
    expect(bench.tab("State")).to_contain_text("U001")
    bench.page.goto("about:blank")  # The next test must not get this page, without its form.
