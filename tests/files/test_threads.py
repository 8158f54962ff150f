import subprocess
import sys

import pytest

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
