"""The hook as a real process. Its work is held up by withholding its input, not by a clock."""

import os
import subprocess
from pathlib import Path

import pytest

from capscout import Settings
from tests.agent.hook.events import PATIENT, event, hook
from tests.harnesses.machine import skill
from tests.making import EXACT, PROGRAM, TASK, run_program

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the worker is forked")


def test_the_index_is_finished_after_the_prompt_has_gone():
    skill("~/.claude/skills/pdf-tables", EXACT)
    cache, (ended, held_open) = Settings().cache_dir, os.pipe()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [held_open]}
    with subprocess.Popen([*PROGRAM, "hook", "--timeout=0"], text=True, **pipes) as late:
        assert (late.stdout.read(), late.wait(), (cache / "index").exists()) == ("", 0, False)
        late.stdin.write(event(TASK, session_id="a"))
    os.close(held_open)
    with open(ended) as worker:
        worker.read()  # The worker has the pipe's last open end.
    built = sorted((cache / "index").rglob("*"))
    assert built
    assert "pdf-tables" in hook(prompt=TASK, session_id="a")  # What came too late was not said.
    assert sorted((cache / "index").rglob("*")) == built


def test_a_warm_hook_imports_nothing_heavy():
    skill("~/.claude/skills/pdf-tables", EXACT)
    given = event(TASK, session_id="a")
    hook(prompt=TASK)
    code = "import sys, capscout.agent.hook as h; h.answer(None); print('\\0', *sys.modules)"
    done = subprocess.run([PROGRAM[0], "-c", code], input=given, capture_output=True, text=True)
    said, loaded = done.stdout.split("\0")
    assert "pdf-tables" in said
    heavy = """
        aiohttp asyncio cattrs click concurrent.futures importlib.metadata logging numpy re2 rich
        socket ssl subprocess yaml capscout.files.formats.front_matter capscout.core.risk.scanner
    """
    assert not set(heavy.split()) & set(loaded.split())


def test_the_lexical_answer_stands_if_the_semantic_matcher_fails(tmp_path):
    skill("~/.claude/skills/pdf-tables", EXACT)
    settings = f'matcher = "semantic"\nmodel = "{tmp_path}/missing"'
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text(settings)
    assert "pdf-tables" in run_program("hook", PATIENT, input=event(TASK)).stdout


def test_the_reply_in_hand_is_sent_if_a_better_one_is_late():
    program = """if True:
        import os, sys
        from capscout.agent import hook

        def replies():
            yield hook.Reply("quick")
            sys.stdin.read()
            yield hook.Reply("better")

        hook._SHARE_FOR_A_BETTER_REPLY = 0
        print(hook.best_in_time(replies(), 80).output)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAM[0], "-c", program], text=True, **pipes) as process:
        assert process.stdout.read() == "quick\n"
