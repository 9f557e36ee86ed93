"""Invents the rows of a lived-in board: tasks with the runs, comments and events of their past."""

import json
import random
from collections import defaultdict

PROFILES = ("coder", "researcher", "reviewer", "writer", "ops", "analyst")
TENANTS = (None, None, "acme", "globex", "initech")
VERBS = ("Migrate", "Review", "Fix", "Profile", "Audit", "Design", "Test", "Survey", "Ship", "Tune")
THINGS = ("billing", "search", "login", "cache", "export", "queue", "docs", "backup", "alerts")
QUESTIONS = (
    "Is 20 minutes of downtime on Sunday fine, or shall I take two more days to avoid it?",
    "The staging key was rejected. Which account should I use?",
    "Two customers still call the old endpoint. Keep it for a month, or remove it now?",
    "The tests disagree with the spec about rounding. Which one is right?",
    "This needs a schema change on a table of 40 GB. May I run it tonight?",
)
SENTENCES = (
    "Keep the old behaviour behind a flag until the next release.",
    "The slow path shows in last week's traces, mostly after a deploy.",
    "Write down what was tried, so that the next run need not repeat it.",
    "Check the numbers against the `staging` copy before changing anything.",
    "Customers in two regions reported it, both on the yearly plan.",
    "Done means that the tests pass and the runbook is **up to date**.",
)
BODY_BYTES = 600
EVENTS_A_TASK = 10
# Claims name another host, and pids that no system hands out, so nothing real can be signalled.
HOST, FIRST_PID = "benchmark-host", 5_000_000


class History:
    """Collects rows by table. Most of a task's past follows from its status."""

    def __init__(self, seed, now):
        self.random = random.Random(seed)
        self.now = now
        self.tasks = {}
        self.rows = defaultdict(list)
        self.events = []
        self._bodies = [self.prose(BODY_BYTES) for _ in range(200)]

    def prose(self, size):
        sentences = self.random.choices(SENTENCES, k=size // 50 + 1)
        return "".join(s + (" " if n % 4 else "\n\n") for n, s in enumerate(sentences, 1))[:size]

    def task(self, status, age, parents=(), *, metadata=None, **columns):
        """Add a task made `age` seconds ago, and return its id. No two share a title."""
        pick = self.random.choice
        while (task_id := f"t_{self.random.getrandbits(32):08x}") in self.tasks:
            pass
        task = self.tasks[task_id] = {
            "id": task_id,
            "title": f"{pick(VERBS)} {pick(THINGS)} {len(self.tasks):06}",
            "body": pick(self._bodies),
            "assignee": None if status == "triage" else pick(PROFILES),
            "status": status,
            "priority": pick((0, 0, 0, 0, 1, 2, 3)),
            "created_by": "default",
            "created_at": self.now - age,
            "tenant": pick(TENANTS),
        } | columns
        self.rows["task_links"] += [{"parent_id": p, "child_id": task_id} for p in parents]
        first = len(self.events)
        created = {
            "assignee": task["assignee"],
            "status": "triage" if status == "triage" else "todo" if parents else "ready",
            "parents": list(parents),
            "tenant": task["tenant"],
        }
        at = task["created_at"]
        self.event(task_id, at, "created", created)
        if self.random.random() < 0.5:
            self.comment(task_id, at + 1, "default", pick(SENTENCES))
        if status in ("running", "blocked", "review", "done", "archived"):
            self._run(task, EVENTS_A_TASK - 3 - (len(self.events) - first), metadata)
        else:
            while len(self.events) - first < EVENTS_A_TASK - (status == "scheduled"):
                self.event(task_id, at + 2, "edited")
        if status == "scheduled":
            self.event(task_id, at + 3, "scheduled", {"reason": "After the release."})
        elif status == "archived":
            self.event(task_id, task["completed_at"], "archived")
        return task_id

    def event(self, task_id, at, kind, payload=None, run_id=None):
        self.events.append((at, task_id, run_id, kind, payload and json.dumps(payload)))

    def comment(self, task_id, at, author, body):
        row = {"task_id": task_id, "author": author, "body": body, "created_at": at}
        self.rows["task_comments"].append(row)
        self.event(task_id, at, "commented", {"author": author, "len": len(body)})

    def swarm(self, age, workers, finished=False):
        """Add a root, `workers` workers, a verifier and a synthesizer, with a blackboard."""
        goal = f"Compare {self.random.choice(THINGS)} vendors {len(self.tasks):06}"
        plan = {"kind": "kanban_swarm_v1", "goal": goal, "worker_count": workers}
        root = self.task("done", age, title=f"Swarm: {goal}", metadata=plan)
        protocol = f"\n\n## Swarm protocol\n- Swarm root / shared blackboard: `{root}`.\n"

        def member(status, parents, **more):
            body = self.random.choice(self._bodies) + protocol
            return self.task("done" if finished else status, age, parents, body=body, **more)

        states = ("done", "blocked", "running", "done", "ready", "done", "done", "ready")
        ids = [member(states[n % len(states)], [root]) for n in range(workers)]
        verifier = member("todo", ids, assignee="reviewer", metadata={"gate": "pass"})
        synthesizer = member("todo", [verifier], assignee="writer")
        topology = {
            "goal": goal,
            "root_id": root,
            "synthesizer_id": synthesizer,
            "verifier_id": verifier,
            "worker_ids": ids,
        }
        entries = [("default", "topology", topology)]
        for n, worker in enumerate(ids * 2):  # twice, so that each key has a history
            found = {"score": self.random.randrange(100), "note": self.random.choice(SENTENCES)}
            entries.append((self.tasks[worker]["assignee"], f"finding_{n % workers}", found))
        for n, (author, key, value) in enumerate(entries):
            text = "[swarm:blackboard] " + json.dumps({"key": key, "value": value})
            self.comment(root, self.now - age + n * age // len(entries), author, text)
        self.comment(root, self.now - 1, "researcher", self.random.choice(SENTENCES))

    def _run(self, task, heartbeats, metadata):
        task_id, status = task["id"], task["status"]
        run_id = len(self.rows["task_runs"]) + 1
        start = task["started_at"] = task["created_at"] + 5
        end = min(start + self.random.randrange(60, 1800), self.now - 1)
        if status == "running":
            end = self.now - self.random.randrange(1, 50)
        lock, pid = f"{HOST}:{FIRST_PID}", FIRST_PID + run_id
        run = {"id": run_id, "task_id": task_id, "profile": task["assignee"], "started_at": start}
        self.rows["task_runs"].append(run)
        claimed = {"lock": lock, "expires": start + 900, "run_id": run_id}
        self.event(task_id, start, "claimed", claimed, run_id)
        self.event(task_id, start, "spawned", {"pid": pid}, run_id)
        for n in range(1, heartbeats + 1):
            self.event(task_id, start + (end - start) * n // heartbeats, "heartbeat", None, run_id)
        task["last_heartbeat_at"] = run["last_heartbeat_at"] = end
        if status == "running":
            claim = {"claim_lock": lock, "claim_expires": end + 900, "worker_pid": pid}
            task |= claim | {"current_run_id": run_id}
            run |= claim | {"status": "running"}
            self.event(task_id, end, "heartbeat", {"note": "Running the tests."}, run_id)
        elif status == "blocked":
            question = self.random.choice(QUESTIONS)
            task |= {"block_kind": "needs_input", "block_recurrences": 1}
            run |= {"status": "blocked", "outcome": "blocked", "ended_at": end, "summary": question}
            asked = {"reason": question, "kind": "needs_input", "recurrences": 1}
            self.event(task_id, end, "blocked", asked, run_id)
        else:
            summary = self.random.choice(SENTENCES)
            run |= {"status": "done", "outcome": "completed", "ended_at": end, "summary": summary}
            run["metadata"] = metadata and json.dumps(metadata)
            if status == "review":
                self.event(task_id, end, "status", {"status": "review"}, run_id)
            else:
                task |= {"completed_at": end, "result": summary}
                done = {"result_len": len(summary), "summary": summary}
                self.event(task_id, end, "completed", done, run_id)
