import pytest

from tests.agent.hook.events import event
from tests.making import EXACT, TASK, cli, write_skill


@pytest.fixture(autouse=True)
def tables(capscout_isolated):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        (TASK, "the hook would name pdf-tables"),
        ("order a pizza", "would stay silent: pdf-tables does not fit (shares no word"),
        (f"/{TASK}", "would stay silent: the prompt is a slash command"),
        (f"{TASK}, but don't use the pdf-tables skill", "rules it out"),
    ],
)
def test_explain_says_what_the_hook_does(task, said):
    explained = cli("search", "--offline", "--explain", "--harness", "claude-code", task).stdout
    assert said in " ".join(explained.split())
    assert bool(cli("hook", input=event(task)).stdout) == ("would name" in said)


def test_a_failure_on_a_like_task_silences_it():
    assert cli("outcome", "pdf-tables", "--failed", "--task", TASK).exit_code == 0
    assert cli("hook", input=event(TASK)).stdout == ""
    assert "is marked down" in cli("search", "--offline", "--explain", TASK).stdout


def test_explain_speaks_of_the_hook_whatever_this_search_was_limited_to():
    explained = cli("search", "--offline", "--explain", "--kind", "agent", TASK).stdout
    assert "the hook would name pdf-tables" in explained
