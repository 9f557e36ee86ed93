"""A stand-in for NAS on loopback that can be told to be slow, refuse, lie or hang."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.hermes import OFFLINE_CONFIG

TOKEN = "made-up-nous-token"


class Call(NamedTuple):
    verb: str
    token: str
    body: dict
    at: float


class Fault(NamedTuple):
    """An answer in place of the true one. `status` None never answers."""

    status: int | None = 500
    body: object = None
    headers: dict | None = None


HANG = Fault(None)


class FaultyNas:
    """Keeps one agent's timers in `timers`, as `{job_id: fire_at}`. Use it with `with`."""

    def __init__(self, delay=0.0, tls=None):
        self.delay = delay
        self.timers = {}
        self.calls = []
        self.most_at_once = 0
        self.before = lambda call: None
        """Runs before each answer, and may return a `Fault`."""
        self._at_once = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.nas = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def fail(self, verb, fault, times=None):
        """Answer `verb` with `fault`, always or the first `times` times."""
        self.before = lambda call: (
            fault if call.verb == verb and (times is None or self.count(verb) <= times) else None
        )

    def count(self, verb):
        return sum(call.verb == verb for call in self.calls)

    def configure(self, folder, token=TOKEN, extra="", expires_at="2099-01-01T00:00:00+00:00"):
        """Make a profile's folder use Chronos at this NAS. With `token` None it has no login."""
        folder.mkdir(parents=True, exist_ok=True)
        chronos = {
            "portal_url": self.url,
            "callback_url": "http://127.0.0.1:9",
            "expected_audience": "agent:test",
            "nas_jwks_url": f"{self.url}/jwks",
        }
        cron = json.dumps({"provider": "chronos", "chronos": chronos})
        (folder / "config.yaml").write_text(f"{OFFLINE_CONFIG}cron: {cron}\n{extra}")
        if token:
            login = {"access_token": token, "expires_at": expires_at, "portal_base_url": self.url}
            (folder / "auth.json").write_text(json.dumps({"providers": {"nous": login}}))

    def answer(self, call):
        with self._lock:
            self.calls.append(call)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        fault = self.before(call)
        self._closing.wait(None if fault == HANG else self.delay)
        with self._lock:
            self._at_once -= 1
            return fault or Fault(200, self._act(call))

    def _act(self, call):
        if call.verb == "provision":
            self.timers[call.body["job_id"]] = call.body["fire_at"]
            return {"schedule_id": f"s-{call.body['job_id']}"}
        if call.verb == "cancel":
            self.timers.pop(call.body["job_id"], None)
            return {"ok": True}
        if call.verb == "jwks":
            return {"keys": [{"kid": "one", "kty": "EC"}]}
        return {
            "armed": [
                {"job_id": job_id, "fire_at": fire_at, "schedule_id": f"s-{job_id}"}
                for job_id, fire_at in self.timers.items()
            ]
        }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client that gives up and hangs up is the point of several tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        call = Call(self.path.rpartition("/")[2], token, body, time.monotonic())
        status, answer, headers = self.server.nas.answer(call)
        if status is None:
            self.close_connection = True
            return
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
