"""Runs blocking work on a thread, and stops it when the task that awaits it is cancelled.

`asyncio.to_thread` is not used: its work cannot be stopped, a plugin may have filled its pool,
and twenty threads that start computing together keep the event loop waiting for the interpreter.

The hook imports this module but runs no event loop, so each function imports asyncio for itself.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from weakref import WeakSet, WeakValueDictionary

if TYPE_CHECKING:
    import asyncio
    from concurrent.futures import Executor

P = ParamSpec("P")
T = TypeVar("T")

_MAX_THREADS = 1000  # A thread is created only when none is idle.
_HEAD_START_SECONDS = 0.05
_GRACE_SECONDS = 0.1  # A cancelled caller waits this long for its thread to reach a checkpoint.
_POLL_SECONDS = 0.005

_cancelled: ContextVar[threading.Event | None] = ContextVar("capscout_cancelled", default=None)
_start_locks: WeakValueDictionary[object, "asyncio.Lock"] = WeakValueDictionary()
_polling_loops: WeakSet[object] = WeakSet()


async def run_blocking(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run `work` on a thread and return its result. Long loops in it call `checkpoint()`.

    Each job starts when the one before it has ended or has had a head start. Most jobs are
    shorter than that, so few threads compete with the event loop.
    """
    import asyncio

    keep_awake()
    loop, cancelled, context = asyncio.get_running_loop(), threading.Event(), copy_context()
    context.run(_cancelled.set, cancelled)
    job, running = partial(work, *args, **kwargs), None
    try:
        async with _start_locks.setdefault(loop, asyncio.Lock()):
            running = loop.run_in_executor(_pool(os.getpid()), context.run, job)
            await _head_start(running)
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        if running:
            cancelled.set()
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.wait_for(running, _GRACE_SECONDS)
        raise


async def _head_start(running: "asyncio.Future[T]") -> None:
    """Wait until the job ends, its head start is over, or it seems to be waiting for something."""
    import asyncio

    until = time.monotonic() + _HEAD_START_SECONDS
    while not running.done() and time.monotonic() < until:
        cpu_time = time.process_time()
        await asyncio.wait([running], timeout=_POLL_SECONDS)
        if time.process_time() - cpu_time < _POLL_SECONDS / 10:
            return


def checkpoint() -> None:
    """Raise CancelledError if this is `run_blocking` work that nobody awaits any more."""
    cancelled = _cancelled.get()
    if cancelled and cancelled.is_set():
        import asyncio

        raise asyncio.CancelledError


def keep_awake() -> None:
    """Make the running loop poll for the rest of its life, if no thread can wake it.

    Codex's Linux sandbox refuses send(), and asyncio hides the error. The loop would then sleep
    through the end of every thread, name lookup and subprocess.
    """
    import asyncio

    loop = asyncio.get_running_loop()

    def poll() -> None:
        loop.call_later(_POLL_SECONDS, poll)

    if not (_threads_can_wake_loops() or loop in _polling_loops):
        _polling_loops.add(loop)
        poll()


@cache
def _pool(process_id: int) -> "Executor":
    """Return this process's pool. A forked process has lost the threads of its parent's."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="capscout")


@cache
def _threads_can_wake_loops() -> bool:
    """Return whether a thread can send() on a socket pair, which is how asyncio wakes a loop."""
    import socket

    try:
        sender, receiver = socket.socketpair()
        with sender, receiver:
            sender.send(b"\0")
    except OSError:
        return False
    return True
