import argparse
import shutil
import subprocess

import pytest

from hermes_tui.cli.main import build_parser


@pytest.fixture
def in_shell(cli, tmp_path):
    def run(shell, code):
        if not shutil.which(shell):
            pytest.skip(f"{shell} is not installed")
        (tmp_path / "script").write_text(cli("completion", shell).out)
        done = subprocess.run([shell, "-c", code], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def test_bash_completes_verbs_and_flags(in_shell):
    ask = """
        source ./script
        handler=$(complete -p hermes-tui | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        ask() { COMP_WORDS=(hermes-tui "$@"); COMP_CWORD=$#; $handler; echo "${COMPREPLY[@]}"; }
        ask kanban unb; ask kanban block --ki; ask kanban list --status blo
    """
    assert in_shell("bash", ask).split() == ["unblock", "--kind", "blocked"]


def test_fish_completes_verbs_and_flags(in_shell):
    ask = "source ./script; for w in unb 'block --ki'; complete -C \"hermes-tui kanban $w\"; end"
    offered = [line.split()[0] for line in in_shell("fish", ask).splitlines()]
    assert offered[0] == "unblock" and "--kind" in offered


def test_the_zsh_script_parses(in_shell):
    assert "unblock" in in_shell("zsh", "zsh -n script && cat script")


def test_no_command_overwrites_a_global_option():
    parsers = [build_parser()]
    for parser in parsers:
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                parsers += action.choices.values()
            elif parser is not parsers[0] and action.default != argparse.SUPPRESS:
                assert action.dest not in ("home", "profile", "board", "read_only"), parser.prog
    assert len(parsers) > 50
