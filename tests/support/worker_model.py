"""A stand-in on loopback for the model of a real Hermes worker: it calls one tool, then stops."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "Counted to three."


class Model(BaseHTTPRequestHandler):
    """Calls the server's `tool` once and then says goodbye; or refuses with its `status`."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in request:
            return self.answer(404, "{}")
        self.server.requests.append(request)
        if self.server.status != 200:
            error = {"message": "Insufficient credits" if self.server.status == 402 else "No."}
            return self.answer(self.server.status, json.dumps({"error": error}))
        message, reason = {"role": "assistant", "content": "Goodbye."}, "stop"
        if request.get("tools") and request["messages"][-1]["role"] == "user":
            name, arguments = self.server.tool
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "message": message, "delta": message, "finish_reason": reason}
        reply = json.dumps(
            {"id": "1", "created": 0, "model": request["model"], "choices": [choice]}
        )
        if request.get("stream"):
            return self.answer(200, f"data: {reply}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self.answer(200, reply)

    def do_GET(self):
        self.answer(404, "{}")

    def answer(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def model(hermes, tool=("kanban_complete", {"summary": SUMMARY}), status=200):
    """Gives the profile `coder` a model on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.tool, server.status = [], tool, status
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        hermes.configure(
            f"model: {{provider: custom, default: stand-in, base_url: '{url}', api_key: none, "
            "context_length: 128000}\n",
            profile="coder",
        )
        yield server
        server.shutdown()
