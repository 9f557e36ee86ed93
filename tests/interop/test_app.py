"""The app on a home that the real Hermes made and is still writing to."""

import os
import sys

import pytest

from tests.support.hermes import VERSIONS
from tests.support.lost_commits import AFFECTED, HermesWriter
from tests.support.screen import running
from tests.support.terminal import Terminal


@pytest.mark.parametrize("version", VERSIONS)
async def test_the_answer_reaches_the_workers_context(hermes_version, home, version):
    hermes = hermes_version(version)
    task = hermes.json("kanban", "create", "Migrate billing", "--assignee", "default")["id"]
    async with running(home) as ui:
        await ui.sees("Migrate billing", "Ready 1")
        hermes.run("kanban", "block", task, "Sunday or Monday?")
        await ui.sees("Blocked 1", "Sunday or Monday?")
        await ui.press("u", *"Sunday", "enter")
        await ui.sees("Ready 1")
    assert "UNBLOCK: Sunday" in hermes.run("kanban", "context", task).stdout


async def test_a_swarm_that_hermes_made(hermes, home):
    made = hermes.json(
        "kanban", "swarm", "Pick a queue", "--worker", "default:Survey NATS",
        "--verifier", "default", "--synthesizer", "default",
    )  # fmt: skip
    async with running(home) as ui:
        await ui.press("3")
        await ui.sees("Pick a queue", "Survey NATS")
        entry = '[swarm:blackboard] {"key": "latency", "value": "2 ms"}'
        hermes.run("kanban", "comment", made["root_id"], entry)
        await ui.sees("latency", "2 ms")


@pytest.mark.parametrize("version", AFFECTED)
def test_the_app_loses_none_of_hermess_commits(hermes_version, version):
    with HermesWriter(hermes_version(version)) as writer:
        for ending in ("quit", "hang up"):
            with Terminal([sys.executable, "-m", "hermes_tui"], env=os.environ) as terminal:
                terminal.wait_for("Task 0")
                writer.commit()
                terminal.send("cA note\r")
                terminal.wait_for("Commented on")
                writer.commit()
                terminal.wait_for(f"Ready {len(writer.committed)}")
                terminal.press("q") if ending == "quit" else terminal.hang_up()
                terminal.wait_for_exit()
            writer.commit()
    assert writer.lost() == []
