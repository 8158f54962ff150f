"""Blocking work off the event loop, in a way that stops when its caller is cancelled."""

import asyncio
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

# A thread is made only when none is idle, so work waits only behind this many at once.
_MOST_THREADS = 1000
# How long a cancelled caller waits for its thread to reach a checkpoint.
_GRACE_SECONDS = 0.1
_TURN_SECONDS = 0.02
# Work that has neither begun nor reached a checkpoint for this long is waiting, not computing.
_IDLE_SECONDS = 0.5
_POLL_SECONDS = 0.005


class _Job:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self.turn_began = time.monotonic()
        self.cpu_before_turn = 0.0

    def give_way(self) -> None:
        """Rest, so that the others have the interpreter to themselves for a while.

        Beside a busy thread, each system call costs another thread 5 ms to get the interpreter
        back. A search makes thousands, so it would take seconds, and the loop would wake late.
        """
        worked = time.thread_time() - self.cpu_before_turn
        active = time.monotonic() - _IDLE_SECONDS
        others = sum(job is not self and job.turn_began > active for job in tuple(_running))
        rest = min(1.5 * others * worked, _IDLE_SECONDS)
        self.turn_began = time.monotonic() + rest
        self.stop.wait(rest)
        self.cpu_before_turn = time.thread_time()


_running: set[_Job] = set()
_polling: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
_current: ContextVar[_Job | None] = ContextVar("capscout_job", default=None)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Not the loop's own, which a plugin may have filled. A forked process gets a new one."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="capscout")


@cache
def _threads_can_wake_loops() -> bool:
    """Return whether a thread can send() on a socket pair, which is how asyncio wakes a loop."""
    try:
        sender, receiver = socket.socketpair()
        with sender, receiver:
            sender.send(b"\0")
    except OSError:
        return False
    return True


def keep_awake() -> None:
    """Make the running loop poll for the rest of its life, if no thread can wake it.

    Codex's Linux sandbox refuses send(), and asyncio hides the error. The loop would then sleep
    through the end of every thread, name lookup and subprocess.
    """
    loop = asyncio.get_running_loop()

    def poll() -> None:
        loop.call_later(_POLL_SECONDS, poll)

    if not (_threads_can_wake_loops() or loop in _polling):
        _polling.add(loop)
        poll()


async def run_blocking(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run `work` on a thread. Long loops in it call `checkpoint()`."""
    keep_awake()
    job = _Job()

    def stoppable() -> T:
        _current.set(job)
        job.cpu_before_turn = time.thread_time()
        _running.add(job)
        try:
            return work(*args, **kwargs)
        finally:
            _running.discard(job)

    running = asyncio.wrap_future(_pool(os.getpid()).submit(copy_context().run, stoppable))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        job.stop.set()
        try:
            await asyncio.wait([running], timeout=_GRACE_SECONDS)
        finally:
            running.cancel()
        raise


def checkpoint() -> None:
    """End the current `run_blocking` work if nobody waits for it any more, or let others run."""
    if (job := _current.get()) is None:
        return
    if time.monotonic() - job.turn_began > _TURN_SECONDS:
        job.give_way()
    if job.stop.is_set():
        raise asyncio.CancelledError
