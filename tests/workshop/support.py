"""A workshop as its command starts it, on this machine only, and browsers of the plainest kind."""

import re

import httpx

from bench.app import Server
from tests.projects.support import until


class Workshop(Server):
    def __init__(self, *options, folder):
        command = ("-m", "graphstep", "--workshop", "--host", "127.0.0.1", "--no-browser")
        super().__init__(*command, "--port", "{port}", *map(str, options), folder=folder)

    def start(self):
        self.log.write_text("")
        super().start()
        until(lambda: "Ctrl+C" in self.printed)
        self.code = re.search(r"\?code=(\S+)", self.printed)[1]
        self.teachers_key = re.search(r"\?teacher=(\S+)", self.printed)[1]

    @property
    def printed(self):
        return self.log.read_text(encoding="utf-8")

    def stranger(self, **options):
        return httpx.Client(base_url=self.url, trust_env=False, timeout=60, **options)

    def visitor(self):
        client = self.stranger()
        assert client.get("/", params={"code": self.code}).status_code == 303
        return client
