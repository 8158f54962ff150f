"""Run git with the user's own credentials, and with no hook, prompt or odd transport."""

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
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.values.addresses import redact_text
from capscout.core.values.text import printable, shorten
from capscout.files.formats.filetree import MIB
from capscout.files.threads import checkpoint

MAX_OUTPUT_BYTES = 128 * MIB
_POLL_SECONDS = 0.05
_OPTIONS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "credential.interactive=false"),
    *("gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1", "log.showSignature=false"),
)
_SILENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
# A git hook that runs capscout has these set for its own repository. A trace would show a password.
_NOT_PASSED_ON = re.compile(
    r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|(?:ALTERNATE_)?OBJECT_DIR\w+|COMMON_DIR|NAMESPACE|PREFIX"
    r"|SHALLOW_FILE|TRACE\w*|CURL_VERBOSE)"
)
_KINDS = (
    (
        ErrorKind.AUTH,
        r"authentication|permission denied|could not read (?:user|pass)|host key|: 40[13]",
    ),
    (
        ErrorKind.NOT_FOUND,
        r"not found|not appear to be|not exported|couldn't find|not our ref|no such",
    ),
    (
        ErrorKind.NETWORK,
        r"unable to (?:access|connect|look)|could not resolve|connect to|hung up|timed out",
    ),
)


class Git(NamedTuple):
    env: Mapping[str, str]
    deadline: float
    options: Sequence[str] = ()

    def run(
        self, folder: Path, *arguments: str, given: bytes = b"", watch: Callable[[], object] = bool
    ) -> bytes:
        """Run git in the bare repository `folder`. It blocks, and stops if `watch` raises."""
        paths = filter(os.path.isabs, self.env.get("PATH", os.defpath).split(os.pathsep))
        if not (program := shutil.which("git", path=os.pathsep.join(paths))):
            raise SourceFailure("this needs the git program, which is not on PATH")
        options = [word for option in (*_OPTIONS, *self.options) for word in ("-c", option)]
        env = {key: value for key, value in self.env.items() if not _NOT_PASSED_ON.fullmatch(key)}
        with TemporaryFile() as into, TemporaryFile() as out, TemporaryFile() as said:
            into.write(given)
            into.seek(0)
            # With no terminal of its own, ssh cannot ask for anything.
            process = subprocess.Popen(
                [program, *options, "--git-dir=.", *arguments],
                cwd=folder,
                env=env | _SILENT,
                stdin=into,
                stdout=out,
                stderr=said,
                start_new_session=True,
            )
            try:
                self._wait(process, [out.fileno(), said.fileno()], watch)
            finally:
                _stop(process)
            out.seek(0)
            said.seek(0)
            if process.returncode:
                raise _failure(said.read(4000).decode(errors="replace"))
            return out.read()

    def _wait(
        self, process: subprocess.Popen[bytes], files: list[int], watch: Callable[[], object]
    ) -> None:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            checkpoint()
            watch()
            if sum(os.fstat(file).st_size for file in files) > MAX_OUTPUT_BYTES:
                limit = f"git's answer is over the limit of {MAX_OUTPUT_BYTES // MIB} MiB"
                raise SourceFailure(limit, kind=ErrorKind.INVALID)
            if process.returncode is not None:
                return
            if time.monotonic() > self.deadline:
                raise SourceFailure("git did not finish in time", kind=ErrorKind.TIMEOUT)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _failure(said: str) -> SourceFailure:
    plain = redact_text(said.partition("\nPlease make sure")[0])
    kind = next(
        (kind for kind, signs in _KINDS if re.search(signs, plain.lower())), ErrorKind.ERROR
    )
    advice = "; capscout asks for no password, so `git clone` must work without one"
    text = shorten(printable(plain.replace("fatal: ", "")), 300).rstrip(".")
    return SourceFailure(f"git: {text}{advice if kind is ErrorKind.AUTH else ''}", kind=kind)
