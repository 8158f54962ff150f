"""Runs a command or a function in a forked process that is stopped at its nth write."""

import gc
import os
import signal
import sys
from itertools import count

from capscout.files import transaction
from tests.inspection.world import capscout

WRITES = ("rename", "replace", "mkdir", "unlink", "rmdir", "fsync", "symlink")


def killed():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupted():
    raise KeyboardInterrupt


def failed():
    raise OSError(5, "Input/output error")


def stopped_at_each_write(arguments, stop=killed, *, in_one_step=True):
    """Yield after each run that was stopped, and end with the first run that was not."""
    for number in count():
        if (child := os.fork()) == 0:
            _run(arguments, number, stop, in_one_step)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0:
            assert number > 10
            return
        yield number


def _run(arguments, number, stop, in_one_step):
    gc.disable()  # A collection would make the kernel copy all of the parent's memory.
    calls = count()

    def counted(call):
        def write(*args, **kwargs):
            result = call(*args, **kwargs)
            if _is_committing() and next(calls) == number:
                stop()
            return result

        return write

    try:
        os.fsync = lambda descriptor: None  # It is slow, and only a power cut would notice.
        for name in WRITES:
            setattr(os, name, counted(getattr(os, name)))
        transaction._exchanged = counted(
            transaction._exchanged if in_one_step else lambda *_: False
        )
        arguments() if callable(arguments) else capscout(*arguments)
    finally:
        os._exit(int(next(calls) > number))


def _is_committing():
    frame = sys._getframe()
    while frame and frame.f_code is not transaction.commit.__code__:
        frame = frame.f_back
    return frame is not None
