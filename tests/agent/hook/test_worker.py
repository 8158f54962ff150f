"""The hook as a real process. Work is held up by a lock that the test holds, not by a clock."""

import os
import subprocess
from pathlib import Path

import pytest

from capscout import Settings
from capscout.files.locks import locked
from tests.agent.hook.events import PATIENT, event, hook
from tests.harnesses.machine import skill
from tests.making import EXACT, PROGRAM, TASK, run_program

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the worker is forked")


def test_the_index_is_finished_after_the_prompt_has_gone():
    skill("~/.claude/skills/pdf-tables", EXACT)
    cache, (ended, held_open) = Settings().cache_dir, os.pipe()
    with locked(str(cache / "hook/lexical")):
        late = run_program(
            "hook", "--timeout=0", input=event(TASK, session_id="a"), pass_fds=[held_open]
        )
        assert (late.returncode, late.stdout, (cache / "index").exists()) == (0, "", False)
    os.close(held_open)
    with open(ended) as worker:
        worker.read()  # The worker has the pipe's last open end.
    built = sorted((cache / "index").rglob("*"))
    assert built
    assert "pdf-tables" in hook(prompt=TASK, session_id="a")  # What came too late was not said.
    assert sorted((cache / "index").rglob("*")) == built


def test_the_lexical_answer_stands_if_the_semantic_matcher_fails(tmp_path):
    skill("~/.claude/skills/pdf-tables", EXACT)
    settings = f'matcher = "semantic"\nmodel = "{tmp_path}/missing"'
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text(settings)
    assert "pdf-tables" in run_program("hook", PATIENT, input=event(TASK)).stdout


def test_the_reply_in_hand_is_sent_if_a_better_one_is_late():
    program = """if True:
        import os, sys
        from capscout.agent.hook import worker
        from capscout.agent.hook.conversation import Reply

        def replies():
            yield Reply("quick")
            sys.stdin.read()
            yield Reply("better")

        worker._PATIENCE = 0
        print(worker.best_in_time(replies(), 80).output)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAM[0], "-c", program], text=True, **pipes) as process:
        assert process.stdout.read() == "quick\n"
