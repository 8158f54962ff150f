"""Run blocking work off the event loop, in a way that stops when its caller is cancelled.

Jobs take turns. Threads that compute at once gain nothing from it, and the loop would have to
compete with all of them for the interpreter after each system call. A job that waits, as for a
disk or a child process, loses its turn and goes on without one.
"""

import asyncio
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

# A thread is made only when none is idle, so work waits only behind this many at once.
_MOST_THREADS = 1000
# How long a cancelled caller waits for its thread to reach a checkpoint.
_GRACE_SECONDS = 0.1
_TURN_SECONDS = 0.02
_LONGEST_TURN_SECONDS = 0.25  # for work that reaches no checkpoint
_POLL_SECONDS = 0.005


class _Job:
    def __init__(self) -> None:
        self.is_cancelled = False
        self.may_run = threading.Event()
        self.has_yielded = threading.Event()
        self.turn_began = 0.0
        self.cpu_time: Callable[[], float] = time.process_time

    def begin(self) -> None:
        """Note that the calling thread is this job's."""
        _current.set(self)
        if hasattr(time, "pthread_getcpuclockid"):
            clock = time.pthread_getcpuclockid(threading.get_ident())
            self.cpu_time = partial(time.clock_gettime, clock)

    def wait_for_turn_to_end(self) -> None:
        spent = self.cpu_time()
        while not self.has_yielded.wait(_POLL_SECONDS):
            before, spent = spent, self.cpu_time()
            if spent == before or time.monotonic() - self.turn_began > _LONGEST_TURN_SECONDS:
                return


class _Turns:
    """Gives jobs their turns from a thread of its own, which also starts their threads."""

    def __init__(self) -> None:
        # Not the loop's own pool, which a plugin may have filled.
        self.pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="capscout")
        self.waiting: SimpleQueue[tuple[_Job, Callable[[], object]]] = SimpleQueue()
        threading.Thread(target=self._give_turns, name="capscout-turns", daemon=True).start()

    def _give_turns(self) -> None:
        while True:
            job, resume = self.waiting.get()
            job.has_yielded.clear()
            job.turn_began = time.monotonic()
            resume()
            with suppress(OSError):  # its thread has ended, as Python exits
                job.wait_for_turn_to_end()


_polling: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
_current: ContextVar[_Job | None] = ContextVar("capscout_job", default=None)


@cache
def _turns(process: int) -> _Turns:
    """A forked process has no threads, so it gets a new one."""
    return _Turns()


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
    job, turns, context = _Job(), _turns(os.getpid()), copy_context()
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        job.begin()
        try:
            result.set_result(work(*args, **kwargs))
        except BaseException as error:
            result.set_exception(error)
        finally:
            job.has_yielded.set()

    def start() -> None:
        try:
            turns.pool.submit(context.run, run)
        except RuntimeError as error:  # no more threads can be made, or Python is exiting
            result.set_exception(error)

    running = asyncio.wrap_future(result)
    turns.waiting.put((job, start))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        job.is_cancelled = True
        job.may_run.set()
        try:
            await asyncio.wait([running], timeout=_GRACE_SECONDS)
        finally:
            running.cancel()
        raise


def end_turn() -> None:
    """Let the next job start, since the current one is about to wait or to run a caller's code."""
    if job := _current.get():
        job.has_yielded.set()


def checkpoint() -> None:
    """End the current `run_blocking` work if nobody waits for it any more, or let others run."""
    if (job := _current.get()) is None:
        return
    if time.monotonic() - job.turn_began > _TURN_SECONDS:
        job.may_run.clear()
        if not job.is_cancelled:
            job.has_yielded.set()
            _turns(os.getpid()).waiting.put((job, job.may_run.set))
            job.may_run.wait()
    if job.is_cancelled:
        raise asyncio.CancelledError
