"""Real NAS and agent processes on loopback, and a stand-in for the far end of either."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from hermes_tui.store.cron.history import read_runs
from hermes_tui.store.cron.jobs import add_job, change_job, read_jobs
from hermes_tui.store.home import find_home
from hermes_tui.store.nas import agents, timers
from hermes_tui.store.nas.database import open_nas
from hermes_tui.store.settings import save_settings
from tests.support.cron_jobs import iso

http = httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"})


@pytest.fixture
def keep():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


def until(condition, seconds=60):
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def dying(module, function, when):
    """A server's prelude: `kill -9` itself `before` or `after` the first call of a function."""
    return f"""
import os, pkgutil
owner = pkgutil.resolve_name("hermes_tui.{module}")
real = getattr(owner, "{function}")
def fatal(*args, **options):
    if "{when}" == "after":
        real(*args, **options)
    os.kill(os.getpid(), 9)
setattr(owner, "{function}", fatal)
"""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Server:
    """A `hermes-tui` server on a socket that is held here, so that its URL outlives a restart."""

    def __init__(self, root, *words):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.home = find_home(self.root)
        self.words = words
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.log_path = self.root.parent / f"server-{self.socket.getsockname()[1]}.log"
        self.process = None
        self.prelude = ""
        """Runs at every start."""

    def start(self, *words, env=None, prelude="", wait=True):
        """`prelude` is Python code that runs in the server's process first."""
        run = "from hermes_tui.cli.main import main\nraise SystemExit(main())"
        code = f"{self.prelude}\n{prelude}\n{run}"
        fd = self.socket.fileno()
        words = ["--home", self.root, *self.words, "--fd", fd, *words]
        with open(self.log_path, "a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", code, *map(str, words)],
                env=os.environ | {"HERMES_BIN": ""} | (env or {}),
                pass_fds=[fd],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self.ready() if wait else self

    def ready(self):
        assert self.process.stdout.readline().endswith(f" {self.url}\n"), self.log
        return self

    @property
    def log(self):
        return self.log_path.read_text()

    def wait(self):
        status = self.process.wait(60)
        self.process.stdout.close()
        return status

    def stop(self):
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def close(self):
        if self.process:
            self.kill()
        self.socket.close()


class Nas(Server):
    def __init__(self, root):
        super().__init__(root, "nas", "serve")

    def add(self, agent_id, callback_url, **options):
        with open_nas(self.home, create=True) as db:
            _, token = agents.add_agent(db, agent_id, callback_url, time.time(), **options)
        return Account(self, agent_id, callback_url, token)

    def failures(self, agent_id):
        with open_nas(self.home) as db:
            return timers.list_failures(db, agent_id, -1)


class Agent(Server):
    def __init__(self, root):
        super().__init__(root, "cron", "serve")

    def join(self, nas, agent_id=None, **options):
        """Register with a NAS, and save the settings that it gives."""
        account = nas.add(agent_id or os.urandom(6).hex(), self.url, **options)
        save_settings(self.home, "chronos", **account.settings)
        return account

    def fire(self, token, **body):
        return http.post(f"{self.url}/api/cron/fire", json=body, headers=bearer(token))


class Jobs:
    """Script jobs in one profile. Each run appends its start time to a file named for the job."""

    def __init__(self, home, profile="default"):
        self.home = home
        self.profile = profile
        self.folder = home.profile_dir(profile)
        self.scripts = self.folder / "scripts"
        self.scripts.mkdir(parents=True, exist_ok=True)

    def add(self, job_id, due=0.0, code="", once=False, times=None, **fields):
        (self.scripts / f"{job_id}.sh").write_text(
            f'echo "$EPOCHREALTIME" >> {job_id}.runs\n{code}'
        )
        at = iso(due)
        schedule = {"kind": "once", "run_at": at} if once else {"kind": "interval", "minutes": 60}
        record = {
            "id": job_id,
            "name": job_id,
            "prompt": "",
            "script": f"{job_id}.sh",
            "no_agent": True,
            "schedule": schedule,
            "repeat": {"times": 1 if once else times, "completed": 0},
            "enabled": True,
            "state": "scheduled",
            "next_run_at": at,
            "deliver": "local",
        }
        return add_job(self.home, self.profile, record | fields)

    def add_held(self, job_id, **options):
        """A job whose runs last until `release`, for a minute at most."""
        wait = f"for _ in $(seq 1200); do [ -e {job_id}.go ] && break; sleep 0.05; done"
        return self.add(job_id, code=wait, **options)

    def release(self, job_id):
        (self.scripts / f"{job_id}.go").touch()

    def get(self, job_id):
        return read_jobs(self.home, self.profile).get(job_id)

    def set(self, job_id, **fields):
        return change_job(self.home, self.profile, job_id, lambda job: {**job.raw, **fields})

    def runs(self, job_id):
        path = self.scripts / f"{job_id}.runs"
        return len(path.read_text().splitlines()) if path.exists() else 0

    def finished(self, job_id, count=1):
        """Wait until `count` runs of a job are marked, and return the job."""
        return until(lambda: (job := self.get(job_id)).completed >= count and job.last_run and job)

    def ledger(self, job_id=None):
        return read_runs(self.home, self.profile, job_id)


class Account(NamedTuple):
    """One agent's view of a NAS."""

    nas: Nas
    id: str
    callback_url: str
    token: str

    def post(self, call, **fields):
        url = f"{self.nas.url}/api/agent-cron/{call}"
        return http.post(url, json=fields, headers=bearer(self.token))

    def provision(self, job_id, fire_at, **fields):
        usual = {"agent_callback_url": self.callback_url, "dedup_key": f"{job_id}:{fire_at}"}
        return self.post("provision", job_id=job_id, fire_at=fire_at, **usual | fields)

    def list(self):
        return http.get(f"{self.nas.url}/api/agent-cron/list", headers=bearer(self.token))

    def armed(self):
        return {timer["job_id"]: timer["fire_at"] for timer in self.list().json()["armed"]}

    @property
    def settings(self):
        return {
            "token": self.token,
            "portal_url": self.nas.url,
            "callback_url": self.callback_url,
            "expected_audience": f"agent:{self.id}",
            "nas_jwks_url": f"{self.nas.url}/.well-known/jwks.json",
        }


class Call(NamedTuple):
    path: str
    token: str
    body: dict | None
    at: float


class Stub:
    """An HTTP server that notes each call. `answer(call)` gives `(status, JSON[, headers])`."""

    def __init__(self, answer=lambda call: (202, {})):
        self.calls = []
        self.answer = answer
        stub = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                token = self.headers.get("Authorization", "").removeprefix("Bearer ")
                call = Call(self.path, token, json.loads(body or "null"), time.time())
                stub.calls.append(call)
                status, reply, *headers = stub.answer(call)
                data = json.dumps(reply).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **dict(*headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *_):  # tests kill callers in mid-call
                pass

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Signer:
    """A key pair that mints tokens. A claim given as None is left out."""

    def __init__(self, kid="k1"):
        self.kid = kid
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.jwk = ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": kid}

    def mint(self, **claims):
        claims = {"exp": time.time() + 90} | claims
        present = {name: value for name, value in claims.items() if value is not None}
        key = jwt.PyJWK(ECAlgorithm.to_jwk(self.key, as_dict=True))
        return jwt.encode(present, key, "ES256", {"kid": self.kid})
