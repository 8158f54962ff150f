"""A home, a project and a clean environment, in which commands run with only loopback."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from tests.harnesses.machine import write
from tests.real.model import text_of, tool_results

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
    def __init__(self, root, program, environment):
        self.root, self.home, self.project = root, root / "home", root / "project"
        for folder in (self.home, self.project, root / "bin", root / "tmp"):
            folder.mkdir(parents=True)
        capscout = Path(sysconfig.get_path("scripts"), "capscout")
        for target in (program, capscout, Path(shutil.which("node"))):
            (root / "bin" / target.name).symlink_to(target)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PATH": f"{root}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "CAPSCOUT_HOME": str(root / "data"),
            "CAPSCOUT_OFFLINE": "1",
            **environment,
        }
        subprocess.run(["git", "init", "-q", self.project], env=self.environment, check=True)

    def path(self, place):
        return self.home / place[2:] if place.startswith("~/") else self.project / place

    def write(self, place, content):
        return write(self.path(place), content)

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

    def capscout(self, *arguments):
        run = self.run("capscout", *arguments)
        assert run.code == 0, run.output
        return run.output

    def approved(self, *arguments):
        """Run a capscout command as a person who approves its plan."""
        digest = re.findall(r"sha256:\w+", self.run("capscout", *arguments).output)[-1]
        return self.capscout(*arguments, "--approve", digest)
