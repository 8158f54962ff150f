"""Runs `capscout hook`, which suggests installed skills for the user's prompt.

A harness (a coding agent such as Claude Code) runs the hook and adds its output to the model's
context. A prompt can wait only a few seconds, but building the first index can take longer. So a
child process does the work and sends ever better replies, and the parent prints the last one that
arrives in time. Exit code 2 would block the prompt, so after any failure the hook silently exits 0.
"""

import marshal
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

PROBE = "capscout_probe"  # `capscout doctor` sets this key in an event to test the hook.
PROBE_ANSWER = "capscout: the hook answers"
TIMEOUT_SECONDS = 4.0
MAX_WORK_SECONDS = 300
_MAX_INPUT_BYTES = 16 * 1024 * 1024
# Once there is a reply, wait for a better one only until this fraction of the time limit.
_SHARE_FOR_A_BETTER_REPLY = 0.6


class Reply(NamedTuple):
    """The hook's output, and the text to append to state files (by path) once it is printed."""

    output: str
    appends: Mapping[str, str] = {}


def run(arguments: Sequence[str]) -> None:
    """Answer the event on standard input within the time limit. The caller must then exit."""
    with suppress(Exception):
        if sys.stdin.isatty():  # The child would go on reading the terminal after we exit.
            print("capscout: hook reads an event from a pipe; see --help", file=sys.stderr)
            return
        options = dict(pairwise("=".join(arguments).split("=")))
        seconds = float(options.get("--timeout", TIMEOUT_SECONDS))
        _send(best_in_time(_replies(options.get("--harness")), seconds) or Reply(""))


def answer(harness: str | None) -> None:
    """Answer the event on standard input in this process, however long that takes."""
    *_, best = Reply(""), *_replies(harness)
    _send(best)


def best_in_time(replies: Iterator[Reply], seconds: float) -> Reply | None:
    """Return the last of the replies that is ready within the time limit, if any is."""
    if sys.platform == "win32":  # There is no fork, so the work ends with this process.
        ready: list[Reply] = []
        thread = threading.Thread(target=ready.extend, args=[replies], daemon=True)
        thread.start()
        thread.join(seconds)
        return ready[-1] if ready else None
    started, (reading, writing) = time.monotonic(), os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            _work_in_child(replies, writing)
        finally:
            os._exit(0)
    os.close(writing)
    best, deadline = None, started + seconds
    with open(reading, "rb", buffering=0) as pipe:
        while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
            try:
                best = Reply(*marshal.load(pipe))
            except EOFError:
                os.waitpid(child, 0)
                break
            deadline = started + seconds * _SHARE_FOR_A_BETTER_REPLY
    return best


def _work_in_child(replies: Iterator[Reply], pipe: int) -> None:
    # A harness waits until the hook's output closes, and may kill its process group.
    os.setsid()
    devnull = os.open(os.devnull, os.O_WRONLY)
    for output in (sys.stdout, sys.stderr):
        os.dup2(devnull, output.fileno())
    signal.alarm(2 * MAX_WORK_SECONDS)
    for reply in replies:
        with suppress(BrokenPipeError):  # The parent has exited. Finish the index for next time.
            os.write(pipe, marshal.dumps((reply.output, dict(reply.appends))))


def _replies(harness: str | None) -> Iterator[Reply]:
    """Yield replies, each better than the last. An error silently ends the sequence."""
    with suppress(Exception):
        from capscout.agent.hook.events import read_event
        from capscout.agent.hook.replies import replies_to

        yield from replies_to(read_event(sys.stdin.buffer.read(_MAX_INPUT_BYTES), harness))


def _send(reply: Reply) -> None:
    if reply.output:
        sys.stdout.buffer.write(f"{reply.output}\n".encode(errors="replace"))
        sys.stdout.flush()
    for path, text in reply.appends.items():
        # If this write fails, the hook merely repeats a suggestion later.
        with suppress(OSError), open(path, "a", opener=partial(os.open, mode=0o600)) as file:
            file.write(text)
