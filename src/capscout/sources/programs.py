"""Runs the user's `git`, `gh` and `npm` without letting a project or repository run code.

Git keeps the user's credentials, but hooks, prompts and unusual transports are disabled.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import NamedTuple

from cachetools import TTLCache, cached

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.values.addresses import redact_text
from capscout.core.values.text import printable, shorten
from capscout.files.formats.documents import lossy_text
from capscout.files.formats.filetree import MIB
from capscout.files.threads import checkpoint

_QUERY_SECONDS = 3
_POLL_SECONDS = 0.05
_MAX_GIT_OUTPUT_BYTES = 128 * MIB
_GIT_CONFIG = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "credential.interactive=false"),
    *("gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1", "log.showSignature=false"),
)
_GIT_ENV = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
# Variables to remove from git's environment. If a git hook runs capscout, they point to that hook's
# repository. The tracing ones would print passwords.
_DROPPED_ENV = re.compile(
    r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|(?:ALTERNATE_)?OBJECT_DIR\w+|COMMON_DIR|NAMESPACE|PREFIX"
    r"|SHALLOW_FILE|TRACE\w*|CURL_VERBOSE)"
)
_GIT_ERRORS = {
    ErrorKind.AUTH: "authentication|permission denied|could not read (user|pass)|host key|: 40[13]",
    ErrorKind.NOT_FOUND: "not (found|appear to be|exported|our ref)|couldn't find|no such",
    ErrorKind.NETWORK: "unable to (access|connect|look)|not resolve|connect to|hung up|timed out",
}


def find_program(name: str, path: str) -> str | None:
    """Find a program on `path`, ignoring relative entries, since the project is untrusted."""
    folders = filter(os.path.isabs, path.split(os.pathsep))
    found = shutil.which(name, path=os.pathsep.join(folders))
    return found if found and os.path.isabs(found) else None


def output_of(program: str, *arguments: str, env: Mapping[str, str]) -> str | None:
    """Return a quick command's output, or None if it is missing, fails or prints nothing."""
    if path := find_program(program, env.get("PATH", "")):
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            return _cached_output((path, *arguments), frozenset(env.items()))
    return None


@cached(TTLCache(maxsize=8, ttl=300), lock=Lock())
def _cached_output(command: tuple[str, ...], env: frozenset[tuple[str, str]]) -> str | None:
    done = subprocess.run(
        command,
        cwd=os.path.abspath(os.sep),  # Run at the root, so that no project's settings are read.
        env=dict(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_QUERY_SECONDS,
    )
    return (done.returncode == 0 and done.stdout.strip()) or None


class Git(NamedTuple):
    env: Mapping[str, str]
    deadline: float
    config: Sequence[str] = ()

    def run(
        self, folder: Path, *arguments: str, stdin: bytes = b"", watch: Callable[[], object] = bool
    ) -> bytes:
        """Run git in a bare repository, and return its output.

        `watch` is called periodically, and can raise an exception to kill the process.
        """
        if not (program := find_program("git", self.env.get("PATH", os.defpath))):
            raise SourceFailure("this needs the git program, which is not on PATH")
        config = [word for option in (*_GIT_CONFIG, *self.config) for word in ("-c", option)]
        env = {key: value for key, value in self.env.items() if not _DROPPED_ENV.fullmatch(key)}
        with TemporaryFile() as input_file, TemporaryFile() as output, TemporaryFile() as errors:
            input_file.write(stdin)
            input_file.seek(0)
            process = subprocess.Popen(
                [program, *config, "--git-dir=.", *arguments],
                cwd=folder,
                env=env | _GIT_ENV,
                stdin=input_file,
                stdout=output,
                stderr=errors,
                start_new_session=True,  # Without a terminal, ssh cannot prompt.
            )
            try:
                self._wait(process, [output.fileno(), errors.fileno()], watch)
            finally:
                _kill(process)
            if process.returncode:
                errors.seek(0)
                raise _git_failure(lossy_text(errors.read(4000)))
            output.seek(0)
            return output.read()

    def _wait(
        self, process: subprocess.Popen[bytes], outputs: list[int], watch: Callable[[], object]
    ) -> None:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            checkpoint()
            watch()
            if sum(os.fstat(file).st_size for file in outputs) > _MAX_GIT_OUTPUT_BYTES:
                message = f"git's output is over the limit of {_MAX_GIT_OUTPUT_BYTES // MIB} MiB"
                raise SourceFailure(message, kind=ErrorKind.INVALID)
            if process.returncode is not None:
                return
            if time.monotonic() > self.deadline:
                raise SourceFailure("git did not finish in time", kind=ErrorKind.TIMEOUT)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _git_failure(stderr: str) -> SourceFailure:
    text = redact_text(stderr.partition("\nPlease make sure")[0])
    kinds = (kind for kind, pattern in _GIT_ERRORS.items() if re.search(pattern, text.lower()))
    kind = next(kinds, ErrorKind.ERROR)
    message = "git: " + shorten(printable(text.replace("fatal: ", "")), 300).rstrip(".")
    if kind is ErrorKind.AUTH:
        message += "; capscout asks for no password, so `git clone` must work without one"
    return SourceFailure(message, kind=kind)
