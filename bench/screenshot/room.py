"""Pictures of a workshop, as its teacher and a visitor see it."""

from __future__ import annotations

from bench.app import Workshop
from bench.screenshot.studio import Studio


def join(studio: Studio) -> None:
    app = studio.serve(Workshop("--url", "http://school.example", folder=studio.new_folder()))
    studio.new_page(620).goto(f"{app.url}/room?teacher={app.teachers_key}")
    studio.page.get_by_alt_text("QR code").wait_for()
    studio.shoot()


def follow(studio: Studio) -> None:
    app = studio.serve(Workshop(folder=studio.new_folder()))
    studio.new_page(768).goto(f"{app.url}/debugger?graph=coupon&teacher={app.teachers_key}")
    studio.press("Start", until="step 1")
    studio.button("Show to the room").click()
    studio.press("Step", until="step 2")
    studio.new_page(600).goto(f"{app.url}/follow?code={app.code}")
    studio.sees("before send_coupon")
    studio.shoot()
