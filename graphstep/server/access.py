"""The links that let the app's owner in, and how they get to the owner's browser alone."""

from __future__ import annotations

import secrets
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from graphstep.server.connections import can_tell_own_connections, is_own_connection

TOKEN_PARAMETER = "token"
TOKEN = secrets.token_hex(24)
"""Admits a browser whose account cannot be read. It lasts as long as this process."""

_BROWSER_SECONDS = 120


def with_token(origin: str) -> str:
    return f"{origin}/?{TOKEN_PARAMETER}={TOKEN}"


def owners_link(origin: str) -> str:
    """The app's address, with the token only where the owner needs it."""
    return origin if can_tell_own_connections() else with_token(origin)


def open_in_browser(link: str) -> None:
    """Open a link. One with a query is a secret, and other accounts can read a command line.

    So the browser is given a stand-in address, which sends on the owner, once.
    """
    if "?" not in link or not can_tell_own_connections():
        webbrowser.open(link)  # macOS and Windows pass it on by other means.
        return
    with _HandOver(link) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        # Opening some browsers returns only when they are closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while not server.is_done:
            server.handle_request()


class _HandOver(HTTPServer):
    timeout = _BROWSER_SECONDS

    def __init__(self, link: str) -> None:
        super().__init__(("127.0.0.1", 0), _Redirect)
        self.link = link
        self.is_done = False

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return is_own_connection(client_address, request.getsockname())

    def handle_timeout(self) -> None:
        self.is_done = True


class _Redirect(BaseHTTPRequestHandler):
    server: _HandOver
    timeout = 5

    def do_GET(self) -> None:
        self.server.is_done = True
        self.send_response_only(303)
        self.send_header("Location", self.server.link)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal shows the invitation, and nothing of this."""
