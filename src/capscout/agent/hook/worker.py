"""Running the hook's work in a child process, which may outlive the prompt.

A prompt can wait only a few seconds, and a first index can take longer. So the child sends each
reply as it has one and then finishes its work, while the parent answers on time and exits.
"""

import marshal
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from capscout.agent.hook.conversation import Reply

LONGEST_WORK_SECONDS = 300
# With a reply in hand, only this share of the time limit goes to waiting for a better one.
_PATIENCE = 0.6


def best_in_time(replies: Iterator[Reply], seconds: float) -> Reply | None:
    """Return the last of the replies that is ready within the time limit, if any is."""
    if sys.platform == "win32":
        return _best_from_thread(replies, seconds)
    started, (reading, writing) = time.monotonic(), os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            _work(replies, writing)
        finally:
            os._exit(0)
    os.close(writing)
    best = None
    with open(reading, "rb", buffering=0) as pipe:
        while True:
            left = started + seconds * (_PATIENCE if best else 1) - time.monotonic()
            if not select.select([pipe], [], [], max(0, left))[0]:
                return best
            try:
                best = Reply(*marshal.load(pipe))
            except EOFError:
                os.waitpid(child, 0)
                return best


def _work(replies: Iterator[Reply], pipe: int) -> None:
    import signal

    # A harness waits until the hook's output closes, and may kill its process group.
    os.setsid()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for output in (sys.stdout, sys.stderr):
        os.dup2(nowhere, output.fileno())
    signal.alarm(2 * LONGEST_WORK_SECONDS)
    for reply in replies:
        with suppress(BrokenPipeError):  # The prompt has gone, but the next one needs the index.
            os.write(pipe, marshal.dumps(tuple(reply)))


def _best_from_thread(replies: Iterator[Reply], seconds: float) -> Reply | None:
    """Where there is no fork, the work ends with the process."""
    import threading

    ready: list[Reply] = []
    thread = threading.Thread(target=ready.extend, args=[replies], daemon=True)
    thread.start()
    thread.join(seconds)
    return ready[-1] if ready else None
