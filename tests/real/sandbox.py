"""A home, a project and a clean environment, in which commands run with only loopback."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from tests.harnesses.machine import page, write
from tests.real.model import text_of, tool_results
from tests.real.programs import PROGRAMS

CAPSCOUT = Path(sysconfig.get_path("scripts"), "capscout")
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


class Run(NamedTuple):
    code: int | None  # None if it timed out.
    output: str
    requests: list[dict]

    @property
    def first_request(self):
        assert self.requests, self.output
        return text_of(self.requests[0])

    @property
    def results(self):
        assert self.requests, self.output
        return tool_results(self.requests[-1])


class Sandbox:
    def __init__(self, root, harness, node_modules):
        self.harness, self.program = harness, PROGRAMS[harness]
        self.root, self.home, self.project = root, root / "home", root / "project"
        self.shelf = root / "data" / "shelf"
        executable = min(node_modules.glob(self.program.executable), key=lambda p: len(str(p)))
        for folder in (self.home, self.project, root / "bin", root / "tmp"):
            folder.mkdir(parents=True)
        for target in (executable, CAPSCOUT, Path(shutil.which("node"))):
            (root / "bin" / target.name).symlink_to(target)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PATH": f"{root}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "CAPSCOUT_HOME": str(root / "data"),
            "CAPSCOUT_OFFLINE": "1",
            **self.program.environment,
        }
        subprocess.run(["git", "init", "-q", self.project], env=self.environment, check=True)
        self.write("~/.profile", f"PATH={self.environment['PATH']}")  # For login shells.
        for place, content in self.program.files.items():
            self.write(place, content)

    def path(self, place):
        return self.home / place[2:] if place.startswith("~/") else self.project / place

    def write(self, place, content):
        return write(self.path(place), content)

    def skill(self, folder, description="Does a job.", more=""):
        return self.write(f"{folder}/SKILL.md", page(Path(folder).name, description, more))

    def merge(self, place, values):
        """Set top-level keys in a JSON settings file."""
        file = self.path(place)
        self.write(place, (json.loads(file.read_text()) if file.exists() else {}) | values)

    def run(self, *command, prompt="", calls=()):
        job = {"command": list(map(str, command)), "prompt": prompt, "calls": list(calls)}
        done = subprocess.run(
            [*UNSHARE, sys.executable, Path(__file__).with_name("inside.py")],
            input=json.dumps(job),
            env=self.environment,
            cwd=self.project,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Run(**json.loads(done.stdout))

    def converse(self, prompt, *calls, options=()):
        """Give the harness a prompt, which the model answers with these tool calls."""
        *command, last = self.program.command
        words = [*command, *options, last] if last == "-p" else [*command, last, *options]
        return self.run(*words, prompt, prompt=prompt, calls=calls)

    def capscout(self, *arguments):
        run = self.run("capscout", *arguments)
        assert run.code == 0, run.output
        return run.output

    def approved(self, *arguments):
        """Run a capscout command as a person who approves its plan."""
        digest = re.findall(r"sha256:\w+", self.run("capscout", *arguments).output)[-1]
        return self.capscout(*arguments, "--approve", digest)

    def doctor(self):
        """Return the doctor's first check of each topic."""
        report = json.loads(self.capscout("doctor", "--json", "--harness", self.harness))
        return {check["topic"]: check for check in reversed(report["checks"][self.harness])}
