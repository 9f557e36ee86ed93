"""A loopback stand-in for a model behind an OpenAI-compatible endpoint."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-not-a-real-key"
SPEC = {"title": "Add CSV export", "body": "## Outcome\nInvoices download as CSV. 日本語 🙂"}
GRAPH = {
    "fanout": True,
    "rationale": "The two halves share only the format.",
    "tasks": [
        {"title": "Choose the columns", "body": "Ask finance.", "assignee": "researcher"},
        {"title": "Write the endpoint", "body": "Stream it.", "assignee": "coder", "parents": [0]},
        {"title": "Add the button", "body": " Top right. ", "assignee": "ghost", "parents": [0]},
        {"title": "Test it all", "assignee": None, "parents": [1, 2]},
    ],
}


class Request(NamedTuple):
    path: str
    authorization: str | None
    body: dict


class ModelServer(ThreadingHTTPServer):
    """Answers with `reply`: text, an object, or a function that is given the handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = SPEC
        self.requests = []
        self.hung_up = threading.Event()

    def config(self, more=""):
        slot = f"{{base_url: '{self.url}', api_key: {KEY}, model: tiny, {more}}}"
        return f"auxiliary:\n  triage_specifier: {slot}\n  kanban_decomposer: {slot}\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(Request(self.path, self.headers["Authorization"], self.body))
        reply = self.server.reply
        with suppress(ConnectionError):
            reply(self) if callable(reply) else self.complete(reply)

    def complete(self, reply, finish="stop"):
        content = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        if not self.body.get("stream"):
            message = {"role": "assistant", "content": content}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return self.answer(200, {"choices": [choice]})
        self.begin_stream()
        for at in range(0, len(content), 40):
            self.event({"delta": {"content": content[at : at + 40]}})
        self.event({"delta": {}, "finish_reason": finish})
        return self.wfile.write(b"data: [DONE]\r\n\r\n")

    def answer(self, status, value, **headers):
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def begin_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b": keep-alive\n\n")

    def event(self, choice):
        self.wfile.write(
            f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n".encode()
        )

    def stall(self):
        """Begin a reply, and go silent until the caller hangs up."""
        self.begin_stream()
        self.event({"delta": {"content": '{"tasks": [{"title": "A first thought", '}})
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hung_up.set()

    def log_message(self, *_):
        pass


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def add_profiles(root):
    for name, about in (("coder", "Writes Python"), ("researcher", "Finds things out")):
        (root / "profiles" / name).mkdir(parents=True)
        (root / "profiles" / name / "profile.yaml").write_text(f"description: {about}\n")
