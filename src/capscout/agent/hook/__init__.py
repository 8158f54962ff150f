"""`capscout hook`: a harness runs it on its events, and adds what it prints to the context.

Exit code 2 would block the prompt, so whatever goes wrong, it exits 0 in silence.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from capscout.agent.hook.conversation import Reply, remember
from capscout.agent.hook.worker import best_in_time

PROBE = "capscout_probe"  # An event with this key asks only whether the hook works.
TIMEOUT_SECONDS = 4.0
_MAX_INPUT_BYTES = 16 * 1024 * 1024


def run(arguments: Sequence[str]) -> None:
    """Answer the event on standard input within the time limit. The caller must then exit."""
    with suppress(Exception):
        if sys.stdin.isatty():  # The worker would go on reading the terminal after we exit.
            print("capscout: hook reads an event from a pipe; see --help", file=sys.stderr)
            return
        options = dict(pairwise("=".join(arguments).split("=")))
        seconds = float(options.get("--timeout", TIMEOUT_SECONDS))
        if reply := best_in_time(_replies(options.get("--harness")), seconds):
            _send(reply)


def answer(harness: str | None) -> None:
    """Answer the event on standard input in this process, however long that takes."""
    with suppress(Exception):
        *_, best = _replies(harness)
        _send(best)


def _replies(harness: str | None) -> Iterator[Reply]:
    """Yield ever better replies. A failure ends them, and the last one stands."""
    with suppress(Exception):
        from capscout.agent.hook.events import read_event
        from capscout.agent.hook.replies import replies_to

        yield from replies_to(read_event(sys.stdin.buffer.read(_MAX_INPUT_BYTES), harness))


def _send(reply: Reply) -> None:
    if reply.output:
        sys.stdout.buffer.write(f"{reply.output}\n".encode(errors="replace"))
        sys.stdout.flush()
    remember(reply)
