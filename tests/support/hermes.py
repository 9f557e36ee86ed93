"""The real Hermes as an oracle, each version in a virtual environment of its own.

`python -m tests.support.hermes` installs them into `.hermes-envs/`, or into `$HERMES_TUI_ORACLES`.
"""

import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VERSIONS = ("0.19.0", "0.16.0", "0.13.0")
ENVS = Path(os.environ.get("HERMES_TUI_ORACLES") or Path(__file__).parents[2] / ".hermes-envs")
OFFLINE_CONFIG = """\
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
curator: {enabled: false}
"""


class Hermes:
    """One version of Hermes on one scratch home."""

    def __init__(self, root, version=VERSIONS[0]):
        self.root = Path(root)
        self.binary = ENVS / f"hermes-{version}" / "bin" / "hermes"
        self.python = self.binary.with_name("python")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root.parent),
            "LANG": "C.UTF-8",
            "HERMES_HOME": str(self.root),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / "config.yaml").exists():
            self.configure()

    def configure(self, extra="", profile=None):
        """Write a `config.yaml` that keeps Hermes offline, plus `extra`."""
        folder = self.root / "profiles" / profile if profile else self.root
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.yaml").write_text(OFFLINE_CONFIG + textwrap.dedent(extra))

    def run(self, *words, check=True, env=None):
        """Run the `hermes` command."""
        return self._run([self.binary, *words], check, env)

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def script(self, code, *words, env=None):
        """Run Python code in Hermes's environment, and return what it printed."""
        return self._run([self.python, "-c", textwrap.dedent(code), *words], True, env).stdout

    def start(self, code, *words):
        """Start Python code in Hermes's environment, with text pipes to and from it."""
        return subprocess.Popen(
            [self.python, "-u", "-c", textwrap.dedent(code), *words],
            env=self.env,
            cwd=self.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def _run(self, command, check, env):
        done = subprocess.run(
            command,
            env=self.env | (env or {}),
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


def install(version):
    folder = ENVS / f"hermes-{version}"
    if not (folder / "bin" / "hermes").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin" / "pip", "install", "--quiet", f"hermes-agent=={version}"]
        subprocess.run(pip, check=True)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(install, VERSIONS))
