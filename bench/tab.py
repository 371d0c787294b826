"""A browser tab without the browser: it makes the requests that `link.js` and Streamlit would.

It has a real session on the real websocket. As in a browser, Step goes to the workbench's own
route, and Start and answers go through the websocket.
"""

from __future__ import annotations

import json
import re
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from bench.app import Workshop

_PATIENCE = 60.0
_FIRST_POLL, _SLOWEST_POLL = 0.04, 0.4


class Tab:
    """`query` has the code. Without `direct`, every click goes through the websocket."""

    def __init__(self, app: Workshop, page: str, *, direct: bool = True, **query: str) -> None:
        self._http = HTTPConnection("127.0.0.1", app.port, timeout=_PATIENCE)
        self._headers: dict[str, str] = {}
        welcome, _ = self._request("GET", f"/{page}?{urlencode(query)}")
        self._headers["Cookie"] = welcome.headers["set-cookie"].partition(";")[0]
        self._request("GET", welcome.headers["location"])
        self._page, self._query = page, welcome.headers["location"].partition("?")[2]
        socket = connect(
            f"ws://127.0.0.1:{app.port}/_stcore/stream",
            additional_headers=self._headers,
            subprotocols=[Subprotocol("streamlit")],
            proxy=None,
            max_size=None,
            open_timeout=_PATIENCE,
        )
        self._open = ExitStack()
        self._socket = self._open.enter_context(socket)
        self._direct, self._seq = direct, 0
        self._script = self._widget = self._fragment = ""
        self._digests: dict[str, str] = {}
        self.stage: dict[str, Any] = {}
        self.parts: dict[str, str] = {}
        self.moments: list[dict[str, Any]] = []
        self._rerun(None)

    def close(self) -> None:
        self._open.close()
        self._http.close()

    @property
    def status(self) -> str:
        return str(re.findall(r'data-status="(\w+)"', self.parts["status"])[0])

    @property
    def path(self) -> list[str]:
        """The nodes that the timeline shows as done."""
        steps = (step for moment in self.moments for step in moment["steps"])
        return [name for name, outcome, times in steps if outcome == "done" for _ in range(times)]

    def click(self, action: str, value: str | None = None, **typed: str) -> float:
        """The seconds until both the diagram and the inspector show the outcome."""
        began, delay = time.perf_counter(), _FIRST_POLL
        self._send(action, value, typed)
        while self.stage["busy"]:
            if time.perf_counter() - began > _PATIENCE:
                raise TimeoutError(f"The run was still busy {_PATIENCE:.0f} s after `{action}`.")
            time.sleep(delay)
            delay = min(delay * 1.5, _SLOWEST_POLL)
            self._send("refresh", None, {})
        return time.perf_counter() - began

    def approve(self) -> None:
        (key,) = re.findall(r'name="questions" value="([^"]*)"', self.parts["prompt"])
        self.click("decide", "approve", questions=key, item="0", text="")

    def keep_up(self) -> None:
        """One beat of `following.js`."""
        now = json.loads(self._request("POST", "/pulse")[1])
        if now["run"] != self.stage.get("run", ""):
            self._rerun(None)
        elif now["run"] and (now["moving"] or now["pulse"] != self.stage["pulse"]):
            self._send("refresh", None, {})

    def _send(self, action: str, value: str | None, typed: dict[str, str]) -> None:
        self._seq += 1
        events = [{"seq": self._seq, "action": action, "value": value, "typed": typed}]
        if self._direct and action in self.stage["direct"]["actions"]:
            for half, pending in (("stage", events), ("panels", [])):
                url = f"{self.stage['direct']['url']}/{half}"
                self._show(json.loads(self._request("POST", url, self._log(pending))[1]))
        else:
            self._rerun(self._log(events))
        if self.stage["ack"] != self._seq:
            raise RuntimeError(f"`{action}` was not acknowledged.")

    def _log(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        held = {"run": self.stage["run"], "moments": len(self.moments), "parts": self._digests}
        return {"token": self.stage["token"], "client": "tab", "events": events, **held}

    def _show(self, reply: dict[str, Any]) -> None:
        if "moments" in reply:
            self.stage |= reply
            self.moments[reply["since"] :] = reply["moments"]
        for name, part in reply["parts"].items():
            self._digests[name] = part["digest"]
            self.parts[name] = part.get("body", self.parts.get(name))
            _require_no_error(self.parts[name])

    def _request(self, method: str, url: str, body: object = None) -> tuple[HTTPResponse, bytes]:
        def send() -> HTTPResponse:
            data = None if body is None else json.dumps(body).encode()
            self._http.request(method, url, data, self._headers)
            return self._http.getresponse()

        response = None
        with suppress(ConnectionError):  # The server closes a connection that has been idle.
            response = send()
        if response is None:
            self._http.close()
            response = send()
        if response.status >= 400:
            raise RuntimeError(f"{method} {url.partition('?')[0]} gave {response.status}.")
        return response, response.read()

    def _rerun(self, log: dict[str, Any] | None) -> None:
        """Of the workbench's fragment, or with no log of the whole page."""
        request = BackMsg()
        state = request.rerun_script
        state.page_name, state.query_string = self._page, self._query
        state.page_script_hash = self._script
        if log:
            state.fragment_id = self._fragment
            state.widget_states.widgets.add(id=self._widget, json_value=json.dumps({"log": log}))
        self._socket.send(request.SerializeToString())
        deadline = time.monotonic() + _PATIENCE
        while True:
            data = self._socket.recv(deadline - time.monotonic(), decode=False)
            message = ForwardMsg.FromString(data)
            match message.WhichOneof("type"):
                case "navigation":
                    self._script = message.navigation.page_script_hash
                case "page_info_changed":
                    self._query = message.page_info_changed.query_string
                case "delta":
                    self._take(message)
                case "script_finished":
                    return

    def _take(self, message: ForwardMsg) -> None:
        element = message.delta.new_element
        _require_no_error(element.html.body)
        if element.HasField("exception"):
            raise RuntimeError(element.exception.message)
        script, reply = json.loads(element.bidi_component.json or "[null, null]")
        if script == "workbench.js":
            if "moments" in reply:
                self._widget, self._fragment = element.bidi_component.id, message.delta.fragment_id
            self._show(reply)


def _require_no_error(html: str) -> None:
    if 'role="alert"' in html:
        raise RuntimeError(f"The page shows an error: {' '.join(re.split('<[^>]*>', html))[:300]}")
