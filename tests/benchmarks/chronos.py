"""The speed of the cron agent and of NAS, as real processes on loopback.

python -m tests.benchmarks.chronos [--idle SECONDS]
"""

import argparse
import asyncio
import json
import os
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import jwt
import psutil

from hermes_tui.nas import signature
from hermes_tui.store import files
from hermes_tui.store.cron.paths import jobs_path
from hermes_tui.store.nas import agents, keys, timers
from hermes_tui.store.nas.database import open_nas
from tests.benchmarks import report
from tests.support.chronos_rig import Agent, Jobs, Nas, bearer, iso, until
from tests.support.hermes import Hermes

FAR = "2090-01-01T00:00:00+00:00"
CALLS = 200


class Sink:
    """Stands for any number of agents: answers 202 at almost no cost, and notes the time."""

    def __init__(self):
        self.times = []
        self.loop = asyncio.new_event_loop()
        opening = asyncio.start_server(self.answer, "127.0.0.1", 0, backlog=2048)
        self.server = self.loop.run_until_complete(opening)
        self.url = f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def answer(self, reader, writer):
        try:
            while await reader.readuntil(b"}"):
                self.times.append(time.time())
                writer.write(b"HTTP/1.1 202 Accepted\r\nContent-Length: 2\r\n\r\n{}")
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def time_calls(server, method, path, status, request=lambda n: (None, {}), count=CALLS):
    """Seconds for each call, each on a new connection."""
    samples = []
    for n in range(count):
        body, headers = request(n)
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
            start = time.perf_counter()
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            reply.read()
            samples.append(time.perf_counter() - start)
        assert reply.status == status, (path, reply.status)
    return samples


def idle_cpu(server, seconds):
    process = psutil.Process(server.process.pid)
    time.sleep(2)
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return 100 * (sum(process.cpu_times()[:2]) - before) / seconds


def arm(nas, url, prefix, agent_count, each, due_at):
    """Straight into the database of a NAS that is not running. Returns the schedule ids."""
    fire_at = datetime.fromtimestamp(due_at, UTC).isoformat()
    rows = [
        (f"{prefix}-{a}-{n}", f"{prefix}{a}", f"{n:012x}", fire_at, due_at, "k")
        for a in range(agent_count)
        for n in range(each)
    ]
    with open_nas(nas.home, create=True) as db, db.writing():
        for a in range(agent_count):
            agents.add_agent(db, f"{prefix}{a}", url, time.time())
        for row in rows:
            columns = "schedule_id, agent_id, job_id, fire_at, due_at, dedup_key"
            db.execute(f"INSERT INTO timers ({columns}) VALUES (?, ?, ?, ?, ?, ?)", row)
    return [row[0] for row in rows]


def nas_routes(folder, sink, agent_count, each):
    with closing(Nas(folder)) as nas:
        arm(nas, sink.url, "idle", agent_count, each, time.time() + 86400)
        due = arm(nas, sink.url, "due", 1, CALLS, time.time())
        auth = bearer(nas.add("idle0", sink.url, replace=True).token)
        nas.start("--no-scheduler", "--max-timers", 20_000)

        def job(n):
            return json.dumps({"job_id": f"new{n}", "fire_at": FAR}), auth

        def signed(n):
            body = json.dumps({"schedule_id": due[n]}).encode()
            secret = keys.relay_secret(nas.home)
            return body, {signature.HEADER: signature.sign(secret, body, time.time())}

        api = "/api/agent-cron"
        return {
            "list": time_calls(nas, "GET", f"{api}/list", 200, lambda n: (None, auth)),
            "provision": time_calls(nas, "POST", f"{api}/provision", 200, job),
            "provision, same key": time_calls(nas, "POST", f"{api}/provision", 200, job),
            "cancel": time_calls(nas, "POST", f"{api}/cancel", 200, job),
            "relay, with its delivery": time_calls(nas, "POST", f"{api}/relay", 200, signed),
            "JWKS": time_calls(nas, "GET", "/.well-known/jwks.json", 200),
            "health": time_calls(nas, "GET", "/health", 200),
            "bad token (401)": time_calls(nas, "GET", f"{api}/list", 401),
        }


def nas_at_scale(folder, sink, idle_seconds):
    with closing(Nas(folder)) as nas:
        arm(nas, sink.url, "idle", 10, 10_000, time.time() + 86400)
        cpu = idle_cpu(nas.start(), idle_seconds)
        yield "NAS idle, 100,000 timers", f"{cpu:.2f}% CPU", "≤ 0.5%", report.verdict(cpu <= 0.5)
        for agent_count in (1, 100, 1000):
            nas.stop()
            sink.times.clear()
            due_at = int(time.time()) + 5
            arm(nas, sink.url, f"burst{agent_count}-", agent_count, 1000 // agent_count, due_at)
            nas.start()
            with open_nas(nas.home) as db:
                until(lambda db=db, at=due_at: timers.next_due(db, 0) > at)
            assert len(sink.times) == 1000
            took = max(sink.times) - due_at
            what = f"1,000 due in one second, agents: {agent_count:,}"
            yield what, report.ms(took), "≤ 5 s", report.verdict(took <= 5)


def fill(jobs, count):
    record = dict(jobs.add("filler", due=86400).raw)
    records = [record | {"id": f"{n:012x}"} for n in range(count)]
    document = {"jobs": records, "updated_at": iso()}
    files.replace(jobs_path(jobs.home, "default"), json.dumps(document, indent=2).encode())


def start_delays(jobs, count, ahead):
    """From each job's time to the first line of its script."""
    (jobs.scripts / "probe.sh").write_text('echo "$EPOCHREALTIME" > started')
    delays = []
    for n in range(count):
        job = jobs.add(f"probe{n}", due=ahead, script="probe.sh")
        time.sleep(ahead + 0.3)  # reading a large jobs file meanwhile would compete for the CPU
        jobs.finished(job.id)
        delays.append(float((jobs.scripts / "started").read_text()) - job.next_run)
    return delays


def burst_delay(jobs, count):
    """From the time of several jobs that are due together to the start of the last."""
    due = iso(1.5)
    burst = [jobs.add(f"burst{n}", next_run_at=due) for n in range(count)]
    for job in burst:
        jobs.finished(job.id)
    starts = [float((jobs.scripts / f"{job.id}.runs").read_text()) for job in burst]
    return max(starts) - burst[0].next_run


def agent_figures(folder, job_count, *, chronos, hermes=None, idle_seconds=0):
    with ExitStack() as stack:
        agent = stack.enter_context(closing(Agent(folder / "agent")))
        jobs = Jobs(agent.home)
        fill(jobs, job_count)
        env = {"LC_ALL": "C.UTF-8"}
        if hermes:
            env |= Hermes(agent.root).env | {"HERMES_BIN": str(hermes)}
        if chronos:
            nas = stack.enter_context(closing(Nas(folder / "nas"))).start()
            account = agent.join(nas)
        agent.start(env=env)
        if chronos:
            until(lambda: len(account.armed()) == job_count or time.sleep(0.5), 300)
            time.sleep(1)
        figures = {"start": start_delays(jobs, 8, 2.5 if job_count > 1000 else 1)}
        if hermes:
            figures["burst"] = burst_delay(jobs, 8)
        if chronos and not hermes:
            key = keys.published_keys(nas.home, time.time())[0]
            claims = {"iss": nas.url, "aud": f"agent:{account.id}", "purpose": "cron_fire"}
            claims["exp"] = time.time() + 90
            token = jwt.encode(claims, key.private, "ES256", {"kid": key.kid})
            # One call in twenty starts a run, and the rest repeat it. NAS keeps out of this.
            nas.stop()
            nas.start("--no-scheduler")
            due = [jobs.add(f"due{n}") for n in range(CALLS // 20)]

            def fire(n):
                time.sleep(0.005)
                body = {"job_id": due[n // 20].id, "fire_at": due[n // 20].next_run_at}
                return json.dumps(body), bearer(token)

            figures["202"] = time_calls(agent, "POST", "/api/cron/fire", 202, fire)
            for job in due:
                jobs.finished(job.id)
            time.sleep(2)
            figures["401"] = time_calls(agent, "POST", "/api/cron/fire", 401)
            figures["health"] = time_calls(agent, "GET", "/health", 200)
        if idle_seconds:
            figures["idle"] = idle_cpu(agent, idle_seconds)
        return figures


def goal_row(what, samples, limit):
    return (
        what,
        report.timing(samples),
        f"≤ {limit} ms",
        report.verdict(median(samples) * 1000 <= limit),
    )


def agent_rows(folder, idle_seconds):
    for count in (10, 5000):
        size = f"{count:,} jobs"
        found = agent_figures(folder / f"c{count}", count, chronos=True, idle_seconds=idle_seconds)
        yield goal_row(f"Due to script started, through NAS, {size}", found["start"], 250)
        yield goal_row(f"Fire answered with 202, {size}", found["202"], 10)
        yield f"Fire refused with 401, {size}", report.timing(found["401"]), "", ""
        yield f"Health, {size}", report.timing(found["health"]), "", ""
        yield f"Agent idle, {size}", f"{found['idle']:.2f}% CPU", "", ""
        found = agent_figures(folder / f"b{count}", count, chronos=False)
        yield goal_row(f"Due to script started, built-in timer, {size}", found["start"], 250)
    binary = Hermes(folder / "probe").binary
    if binary.exists():
        found = agent_figures(folder / "hermes", 10, chronos=True, hermes=binary)
        yield goal_row("Due to script started, run by Hermes, 10 jobs", found["start"], 250)
        yield "8 due together to the last started, run by Hermes", report.ms(found["burst"]), "", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idle", type=float, default=20, help="seconds to watch idle servers")
    idle_seconds = parser.parse_args().idle
    for name in [name for name in os.environ if name.startswith("HERMES_")]:
        del os.environ[name]
    print(report.machine())
    header = ("Measure", "Result", "Goal", "")
    with tempfile.TemporaryDirectory() as scratch:
        folder, sink = Path(scratch), Sink()
        report.show("The agent", header, list(agent_rows(folder, idle_seconds)))
        report.show("NAS", header, list(nas_at_scale(folder / "scale", sink, idle_seconds)))
        small = nas_routes(folder / "small", sink, 1, 10)
        large = nas_routes(folder / "large", sink, 10, 10_000)
        report.show(
            "NAS's routes",
            ("Route", "10 timers", "100,000 timers, 10,000 the caller's"),
            [(name, report.timing(small[name]), report.timing(large[name])) for name in small],
        )


if __name__ == "__main__":
    main()
