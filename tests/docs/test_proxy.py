"""The manual's two app processes on Postgres, behind its nginx, under a path."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.app import SCREEN, chromium
from bench.manual import blocks
from bench.postgres import new_database
from tests.browser.screens import Workbench
from tests.cli.support import free_port, get
from tests.docs.manual import serving, words
from tests.projects.support import until


@contextmanager
def nginx(site, port, folder):
    own = Path(sys.prefix, "nginx")
    places = [os.environ["PATH"], "/usr/sbin", own / "usr" / "sbin", own / "bin"]
    program = shutil.which("nginx", path=os.pathsep.join(map(str, places)))
    assert program, "nginx is not installed. `make nginx` installs it."
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    site = re.sub("# listen.*", f"listen 127.0.0.1:{port};", site)
    settings = "daemon off; master_process off; pid pid; events {}"
    (folder / "nginx.conf").write_text(f"{settings} http {{ access_log off; {scratch} {site} }}")
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        until(lambda: process.poll() is not None or get(port))
        yield
    finally:
        process.terminate()
        process.wait(30)


def test_a_class_follows_its_teacher_through_the_proxy(folder, server):
    port = free_port()
    url = f"http://127.0.0.1:{port}/graphs"
    ours = {
        "8501": str(free_port()),
        "8502": str(free_port()),
        "https://school.example/graphs": url,
        "postgresql://…": new_database(server),
    }

    def here(text):
        return re.sub("|".join(map(re.escape, ours)), lambda found: ours[found[0]], text)

    with ExitStack() as running:
        for number, (line, _) in enumerate(blocks("workshops.md", "sh")[1].commands()):
            printed = running.enter_context(
                serving(words(here(line)), folder, folder / f"{number}")
            )
        running.enter_context(nginx(here(blocks("workshops.md", "nginx")[0].text), port, folder))
        browser, errors = running.enter_context(chromium()), []
        teacher, visitor = (Workbench(browser.new_page(viewport=SCREEN)) for _ in range(2))
        for page in (teacher.page, visitor.page):
            page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        key, code = (re.findall(rf"\?{name}=(\S+)", printed)[0] for name in ("teacher", "code"))

        teacher.page.goto(f"{url}/debugger?graph=coupon&teacher={key}")
        teacher.start().press("Show to the room")
        visitor.page.goto(f"{url}/follow?code={code}")
        visitor.says("before check_blacklist")
        teacher.press("Step", until="step 2")
        visitor.says("before send_coupon")
        visitor.page.get_by_role("link", name="Gallery").click()
        visitor.page.wait_for_url(re.compile(f"{re.escape(url)}/?$"))
        assert errors == []
