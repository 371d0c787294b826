"""A server on this machine that speaks OpenAI's chat protocol, and does as a test tells it."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

MODELS = ("big", "small", "gpt-4o")
WORDS = ("Hello ", "from ", "the ", "endpoint.")


@dataclass
class Reply:
    words: tuple = WORDS
    calls: dict = field(default_factory=dict)
    """The arguments of each tool to call. A string is sent as it is."""
    thought: str = ""
    finish: str = ""
    """In place of the usual finish reason."""
    usage: str = "last"
    """Where the tokens are: in the `last` chunk, its `choice`, `every` chunk, or `nowhere`."""
    retry_after: int = 0
    error: dict | None = None
    """Sent inside the stream, after the second word."""
    status: int = 200
    message: str = "Something is wrong."
    """The error's text, in which `{key}` stands for the key that was sent."""
    gate: threading.Event | None = None
    """Waited for after the second word."""
    fault: str = ""
    """`silent` sends nothing; `stalls`, `drops` and `ends` stop after the second word."""


@dataclass
class Request:
    headers: dict
    body: dict
    refusal: str = ""

    @property
    def key(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


class Endpoint(ThreadingHTTPServer):
    """Each request takes the next of `replies`, or else gets `WORDS`.

    With `rules`, one of `tests.providers.rules`, it first refuses what that provider refuses.
    """

    def __init__(self, rules=None):
        self.rules = rules
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = deque()
        self.requests = []
        self.closing = threading.Event()
        self.hung_up = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def will(self, *replies):
        self.replies.extend(replies)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    retry_after = 0

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(Request(self._headers(), {}))
        self._json(200, {"object": "list", "data": [{"id": name} for name in MODELS]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request := Request(self._headers(), body))
        request.refusal = self.server.rules(body) if self.server.rules else ""
        if request.refusal:
            reply = Reply(status=400, message=request.refusal)
        else:
            reply = self.server.replies.popleft() if self.server.replies else Reply()
        self.retry_after = reply.retry_after
        if urlsplit(self.path).path != "/v1/chat/completions" or body["model"] not in MODELS:
            reply = Reply(status=404, message="No such model.")
        self.close_connection = True
        try:
            if reply.status != 200:
                self._json(
                    reply.status, {"error": {"message": reply.message.format(key=request.key)}}
                )
            elif reply.fault == "silent":
                self.server.closing.wait()
            elif body.get("stream"):
                self._stream(body, reply)
            else:
                message = {"role": "assistant", "content": "".join(reply.words)}
                choice = {"index": 0, "message": message, "finish_reason": reply.finish or "stop"}
                self._json(200, {**_head(body), "choices": [choice], "usage": _usage(body)})
        except OSError:
            self.server.hung_up.set()

    def _headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _json(self, status, document):
        data = json.dumps(document).encode()
        self._begin(status, "application/json", "Content-Length", len(data))
        self.wfile.write(data)

    def _begin(self, status, kind, name, value):
        self.send_response(status)
        wait = {"Retry-After": self.retry_after} if self.retry_after else {"Retry-After-Ms": 1}
        headers = {"Content-Type": kind, "Connection": "close", **wait, name: value}
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def _stream(self, body, reply):
        def send(delta, finish=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            choice |= {"usage": _usage(body)} if finish and reply.usage == "choice" else {}
            usage = {"usage": _usage(body)} if reply.usage == "every" else {}
            self._event(json.dumps({**_head(body), "choices": [choice], **usage}))

        self._begin(200, "text/event-stream", "Transfer-Encoding", "chunked")
        send({"role": "assistant", "content": ""})
        for piece in filter(None, (reply.thought[:4], reply.thought[4:])):
            send({"content": None, "reasoning_content": piece})
        if reply.thought and reply.gate:
            reply.gate.wait(60)
        for number, word in enumerate(() if reply.calls else reply.words, 1):
            send({"content": word})
            if number == 2 and not self._goes_on(reply):
                return
        for index, (name, arguments) in enumerate(reply.calls.items()):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call_id = f"call_{len(self.server.requests)}_{index}"
            first = {"index": index, "id": call_id, "type": "function"}
            send({"tool_calls": [{**first, "function": {"name": name, "arguments": text[:3]}}]})
            send({"tool_calls": [{"index": index, "function": {"arguments": text[3:]}}]})
        send({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
        if body.get("stream_options", {}).get("include_usage") and reply.usage == "last":
            self._event(json.dumps({**_head(body), "choices": [], "usage": _usage(body)}))
        self._event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _goes_on(self, reply):
        if reply.gate:
            reply.gate.wait(60)
        if reply.fault == "stalls":
            self.server.closing.wait()
        if reply.error:
            self._event(json.dumps({"error": reply.error}))
        if reply.fault == "ends" or reply.error:
            self.wfile.write(b"0\r\n\r\n")
        return not (reply.fault or reply.error)

    def _event(self, text):
        data = f"data: {text}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _head(body):
    return {"id": "reply", "object": "chat.completion.chunk", "created": 0, "model": body["model"]}


def _usage(body):
    """A hundred tokens for each message, and seven for the reply."""
    read = 100 * len(body["messages"])
    return {"prompt_tokens": read, "completion_tokens": 7, "total_tokens": read + 7}
