"""Who is alive, who dispatches, and with which rules."""

import json
import os
import subprocess
import sys

import pytest

from hermes_tui.model.errors import Broken, Refused
from hermes_tui.store import files, gateway, presence, processes
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban.rules import read_rules
from hermes_tui.store.kanban.scene import survey
from tests.support.diagnosis import configure, dead_pid, fake_gateway


@pytest.fixture(params=["proc", "psutil"])
def either_source(request, monkeypatch):
    if request.param == "psutil":
        monkeypatch.setattr(processes, "HAS_PROC", False)


def settings(home, content):
    home.state_dir.mkdir(exist_ok=True)
    (home.state_dir / "settings.toml").write_text(content)


def test_a_zombie_and_a_nonsense_pid_are_not_alive(either_source):
    assert processes.alive(os.getpid())
    assert not any(map(processes.alive, [None, 0, -1, 2**40, dead_pid()]))
    import psutil

    with subprocess.Popen(["true"]) as process:
        while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
            os.sched_yield()
        assert not processes.alive(process.pid)


def test_a_reused_pid_is_not_the_worker(either_source):
    me = os.getpid()
    for recorded in (None, "unverified", processes.fingerprint(me), processes.start_time(me)):
        assert processes.worker_alive(me, recorded)
    assert not processes.worker_alive(me, processes.fingerprint(me) + "1")
    assert not processes.worker_alive(me, f"another-boot:1|{processes.start_time(me)}")
    assert processes.fingerprint(dead_pid()) == "unverified"


def test_only_this_hosts_claims_are_local():
    assert processes.is_local(processes.claimer())
    assert not processes.is_local(f"{processes.hostname()}2:1")
    assert not processes.is_local(None)


def test_replicas_announce_themselves_and_leave_nothing(home):
    with (
        presence.announce(home, "cron-agent", port=1),
        presence.announce(home, "cron-agent", port=2),
    ):
        assert {p.details["port"] for p in presence.alive(home, "cron-agent")} == {1, 2}
        assert presence.alive(home, "dispatcher") == []
    assert list((home.state_dir / "running").iterdir()) == []


def test_a_killed_daemon_does_not_count_and_is_cleared_by_the_next(home):
    code = (
        "import os; from hermes_tui.store import home, presence\n"
        "with presence.announce(home.find_home(), 'dispatcher'): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", code])
    (left,) = (home.state_dir / "running").iterdir()
    assert presence.alive(home, "dispatcher") == [] and left.exists()
    with presence.announce(home, "dispatcher"):
        assert not left.exists()


def test_a_read_only_home_announces_nothing(root):
    with pytest.raises(Refused), presence.announce(find_home(read_only=True), "dispatcher"):
        pass
    assert list(root.iterdir()) == []


def test_a_daemon_in_a_later_format_makes_the_dispatcher_unknown(home):
    path = home.state_dir / "running" / "dispatcher.x.json"
    with files.locked(path):
        path.write_text('{"version": 2}')
        found = survey(home).dispatcher
    assert (found.kind, found.healthy) == ("unknown", False) and "upgrade" in found.evidence


def test_an_empty_home_has_no_dispatcher_and_stays_empty(home, root):
    scene = survey(home)
    assert (scene.dispatcher.label, scene.dispatcher.healthy) == ("no dispatcher", False)
    assert scene == survey(home) and list(root.iterdir()) == []


def test_the_lock_holder_dispatches_with_its_own_profiles_config(home, either_source):
    configure(home, max_in_progress=9)
    configure(home, "coder", max_in_progress=3)
    with fake_gateway(home, dispatches=False), fake_gateway(home, "coder") as holder:
        scene = survey(home)
        assert scene == survey(home)
    assert (scene.dispatcher.pid, scene.dispatcher.healthy) == (holder.pid, True)
    assert (scene.rules.dialect, scene.rules.max_in_progress) == ("hermes", 3)
    assert survey(home).dispatcher.kind == "none"  # its files are still there


def test_looking_never_takes_the_lock(home, monkeypatch):
    monkeypatch.setattr("fcntl.flock", lambda *_: pytest.fail("took a lock"))
    with fake_gateway(home):
        assert survey(home).dispatcher.alive
    assert not survey(home).dispatcher.alive


@pytest.mark.skipif(not processes.HAS_PROC, reason="needs /proc/locks")
def test_a_holder_whose_pid_file_means_nothing_here_is_found(home):
    with fake_gateway(home, pid_file=False) as holder:
        assert gateway.lock_holder(home) == holder.pid
    assert gateway.lock_holder(home) is None


def test_gateways_alive_with_none_dispatching(home, board):
    with fake_gateway(home, dispatches=False) as process:
        found = survey(home).dispatcher
        assert not found.healthy and f"(pid {process.pid}) is alive but does not" in found.evidence
        configure(home, dispatch_in_gateway=False)
        assert "dispatch_in_gateway" in survey(home).dispatcher.evidence


def test_a_gateway_from_before_the_lock_dispatches(home, board):
    board.execute("ALTER TABLE tasks DROP COLUMN block_kind")
    with fake_gateway(home, dispatches=False):
        assert survey(home).dispatcher.healthy


@pytest.mark.parametrize(
    "record", ["", "[1]", '{"pid": "x"}', json.dumps({"pid": os.getpid(), "start_time": 1})],
    ids=["empty", "list", "text", "reused"],
)  # fmt: skip
def test_a_stale_or_odd_pid_file_is_no_gateway(home, root, record):
    (root / "gateway.pid").write_text(record)
    assert gateway.live_gateway(home) is None


def test_one_gateway_serves_other_profiles_unless_they_are_parked(home):
    for name in ("coder", "writer", "ops"):
        configure(home, name)
    (home.profile_dir("ops") / "gateway.parked").touch()
    with fake_gateway(home, code_version="0.22", served_profiles=["coder", "ops"]) as process:
        assert gateway.live_gateway(home, "coder").pid == process.pid
        assert gateway.live_gateway(home, "writer") is gateway.live_gateway(home, "ops") is None
        assert survey(home).rules.dialect == "newer"


def test_ours_is_capped_knows_commands_and_yields_to_a_gateway(home):
    settings(home, '[workers.Script]\ncommand = ["sh", "work.sh"]\n')
    with presence.announce(home, "dispatcher"):
        scene = survey(home)
        assert (scene.dispatcher.kind, scene.dispatcher.label) == ("ours", "dispatcher up")
        assert scene.rules == scene.newer_rules == read_rules(home)
        assert scene.rules.can_start("script") and 2 <= scene.rules.max_in_progress <= 8
        with fake_gateway(home):
            assert not survey(home).rules.can_start("script")


def test_estop_pauses_all_but_an_old_gateway(home, root):
    (root / "ESTOP").write_text('{"reason": "audit"}')
    scene = survey(home)
    assert scene.dispatcher.label == "paused" and "(audit)" in scene.dispatcher.evidence
    assert scene.rules.paused and read_rules(home).paused
    with fake_gateway(home):
        scene = survey(home)
    assert not scene.rules.paused and scene.newer_rules.paused and not scene.dispatcher.healthy


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("config.yaml", "kanban: [", "not valid YAML"),
        ("config.yaml", "kanban: {max_spawn: many}", "kanban.max_spawn"),
        ("hermes-tui/settings.toml", '[workers.a]\ncommand = "sh x"', "a list of words"),
        ("hermes-tui/settings.toml", "workers = 3", "must be tables"),
    ],
)
def test_bad_settings_are_a_stated_problem_and_stop_our_dispatcher(home, root, name, content, told):
    home.state_dir.mkdir()
    (root / name).write_text(content)
    with fake_gateway(home):
        scene = survey(home)
    assert told in scene.problems[0] and told in scene.dispatcher.evidence
    assert scene.dispatcher.alive and not scene.dispatcher.healthy
    with pytest.raises(Broken, match=told):
        read_rules(home)
    (root / name).write_text("")
    assert survey(home).problems == ()


def test_times_come_from_the_environment(home, monkeypatch):
    monkeypatch.setenv("HERMES_KANBAN_CRASH_GRACE_SECONDS", "0")
    monkeypatch.setenv("HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS", "soon")
    rules = read_rules(home)
    assert (rules.crash_grace, rules.rate_limit_cooldown) == (0, 300)
