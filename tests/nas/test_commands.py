import json
import re
import stat
import subprocess
import sys
import time
import tomllib

import pytest
import yaml

from hermes_tui.store.nas import keys
from hermes_tui.store.nas.database import nas_dir, open_nas
from tests.support.chronos_rig import Account, http

LATER = "2090-01-01T00:00:00Z"


def test_an_agent_is_added_listed_renewed_and_removed(own_nas, callback, cli, home):
    own_nas.start()
    printed = cli("nas", "agent", "add", "one", "--callback-url", callback.url + "/").out
    settings = tomllib.loads(re.search(r"\[chronos\].*?\n\n", printed, re.S)[0])["chronos"]
    account = Account(own_nas, "one", callback.url, settings["token"])
    assert settings == account.settings
    config = yaml.safe_load(re.search(r"\ncron:.*?\n\n", printed, re.S)[0])["cron"]
    assert config["chronos"] | {"token": account.token} == settings
    assert account.provision("a", LATER).is_success

    for path in nas_dir(home).iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
        assert account.token.encode() not in path.read_bytes()
    [listed] = json.loads(cli("nas", "agent", "list", "--json").out)
    assert (listed["id"], listed["timers"], "token_hash" in listed) == ("one", 1, False)
    assert LATER in cli("nas", "timers", "--agent", "one").out
    assert [timer["job_id"] for timer in json.loads(cli("nas", "timers", "--json").out)] == ["a"]

    again = ("nas", "agent", "add", "one", "--callback-url", callback.url, "--json")
    assert "--replace" in cli(*again).err
    renewed = account._replace(token=json.loads(cli(*again, "--replace").out)["chronos"]["token"])
    assert account.list().status_code == 401
    assert renewed.armed() == {"a": LATER}

    assert cli("nas", "agent", "remove", "one").out == "Removed agent one and 1 timer.\n"
    assert renewed.list().status_code == 401
    assert cli("nas", "timers", "--json").out == "[]\n"
    assert cli("nas", "agent", "remove", "one").status == 1


@pytest.mark.parametrize(
    "url", ["localhost:1", "ftp://x", "http://", "http://u:p@x", "http://x?q", 'http://x/"', ""]
)
def test_a_bad_callback_url_is_refused(cli, url):
    result = cli("nas", "agent", "add", "one", "--callback-url", url)
    assert (result.status, result.out) == (1, "")
    assert "Give the URL as" in result.err


def test_reading_and_read_only_create_nothing(cli, root, callback):
    for words in ("timers", "failures", "agent list", "key list", "key rotate"):
        assert cli("nas", *words.split()).status == 2
    assert cli("--read-only", "nas", "serve", "--port", 0).status == 1
    assert (
        cli("--read-only", "nas", "agent", "add", "a", "--callback-url", callback.url).status == 1
    )
    assert list(root.iterdir()) == []


def test_a_newer_database_is_left_alone(cli, home):
    with open_nas(home, create=True) as db:
        db.execute("PRAGMA user_version = 2")
    assert "format version 2" in cli("nas", "agent", "list").err


def test_a_retired_key_is_unpublished_after_its_grace(home):
    now = time.time()
    old, new = keys.rotate_key(home, now), keys.rotate_key(home, now)
    assert [key.kid for key in keys.published_keys(home, now)] == [new.kid, old.kid]
    assert [key.kid for key in keys.published_keys(home, now + 601)] == [new.kid]


def test_port_0_prints_its_url_and_a_second_nas_is_refused(command, home):
    words = [sys.executable, "-m", "hermes_tui", "nas", "serve", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as first:
        try:
            url = first.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert http.get(f"{url}/health").is_success
            assert "already serves" in command("nas", "serve", "--port", 0).err
            assert "Cannot listen" in command("nas", "serve", "--port", url.split(":")[-1]).err
            keys.keys_path(home).write_text("{")
            assert http.get(f"{url}/health").status_code == 503
        finally:
            first.terminate()
    assert first.returncode == 0
