"""A stand-in for a language model's server, on loopback. It answers as a test tells it to."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import NamedTuple

from reviews import CLAUSES

STALL, TRICKLE = object(), object()


class Raw(NamedTuple):
    status: int
    body: str = "{}"
    headers: tuple = ()


def true_codes(text):
    """The right reply for a simulated restaurant comment."""
    codes = [name for name, own in CLAUSES.items() if any(x in text.lower() for x in own)]
    return json.dumps({"codes": codes})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(body | {"headers": dict(self.headers), "path": self.path})
        server.texts.append(text := body["messages"][-1]["content"])
        with suppress(ConnectionError):
            self._send(server.answer(text))

    def _send(self, said):
        if said is STALL:
            self.server.is_over.wait()
        elif said is TRICKLE:
            self._head(200, 10**6)
            while not self.server.is_over.wait(0.01):
                self.wfile.write(b" ")
        else:
            if not isinstance(said, Raw):
                said = Raw(200, json.dumps({"choices": [{"message": {"content": said}}]}))
            self._head(said.status, len(said.body.encode()), said.headers)
            self.wfile.write(said.body.encode())

    def _head(self, status, length, headers=()):
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": length, "retry-after-ms": 1}
        for name, value in (*usual.items(), *headers):
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(answer=true_codes):
    """It has a `url`, the `requests` and `texts` that it got, and `answer`, which may change."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.texts, server.is_over = answer, [], [], Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.is_over.set()
            server.shutdown()
