import asyncio
import subprocess
import sys
import threading

import pytest

from capscout.files.threads import checkpoint, run_blocking
from tests.harnesses.machine import skill
from tests.making import EXACT, TASK

# Codex's Linux sandbox refuses the system call, and asyncio then hides the error.
IN_THE_SANDBOX = """
import socket

def refuse(*arguments):
    raise PermissionError(1, "Operation not permitted")

socket.socket.send = refuse
"""


@pytest.mark.parametrize(
    "program",
    [
        "from capscout.cli import main; main(['list'])",
        "import asyncio, capscout\n"
        f"print(asyncio.run(capscout.discover({TASK!r}, deadline=1000)).best.candidate.name)",
    ],
)
def test_a_finished_thread_wakes_the_loop_where_send_is_refused(program):
    skill("~/.claude/skills/pdf-tables", EXACT)
    command = [sys.executable, "-c", IN_THE_SANDBOX + program]
    assert "pdf-tables" in subprocess.check_output(command, text=True, timeout=100)


async def test_jobs_that_wait_for_one_another_all_get_to_run():
    everyone = threading.Barrier(10)
    places = await asyncio.gather(*(run_blocking(everyone.wait, 100) for _ in range(10)))
    assert sorted(places) == list(range(10))


async def test_endless_jobs_let_another_run_and_stop_when_cancelled():
    def endless():
        try:
            begun.release()
            while True:
                checkpoint()
        finally:
            stopped.release()

    begun, stopped = threading.Semaphore(0), threading.Semaphore(0)
    tasks = [asyncio.create_task(run_blocking(endless)) for _ in range(3)]
    assert all([await run_blocking(begun.acquire, timeout=100) for _ in tasks])
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(stopped.acquire(timeout=100) for _ in tasks)


async def test_a_job_that_is_cancelled_before_its_start_never_runs():
    ran = []
    first = asyncio.create_task(run_blocking(ran.append, "first"))
    second = asyncio.create_task(run_blocking(ran.append, "second"))
    await asyncio.sleep(0)
    second.cancel()
    await asyncio.wait([first, second])
    await run_blocking(ran.append, "third")
    assert ran == ["first", "third"]
