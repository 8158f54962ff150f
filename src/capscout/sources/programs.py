"""Runs a service's own program, such as `gh` or `npm`, to learn how the user has set it up."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock

from cachetools import TTLCache, cached

_SECONDS = 3


def output_of(program: str, *arguments: str, env: Mapping[str, str]) -> str | None:
    """Return the program's output, or None if it is missing, fails or prints nothing."""
    path = shutil.which(program, path=env.get("PATH", ""))
    if path and os.path.isabs(path):  # a relative one lies in the project, which is a stranger's
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            return _run((path, *arguments), frozenset(env.items()))
    return None


@cached(TTLCache(maxsize=8, ttl=300), lock=Lock())
def _run(command: tuple[str, ...], env: frozenset[tuple[str, str]]) -> str | None:
    done = subprocess.run(
        command,
        cwd=os.path.abspath(os.sep),  # so that no project's settings are read
        env=dict(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_SECONDS,
    )
    return (done.returncode == 0 and done.stdout.strip()) or None
