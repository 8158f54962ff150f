import pytest

from capscout.agent.approval import needs_approval


@pytest.mark.parametrize(
    "command",
    [
        "capscout install x",
        "cd a && '/opt/my env/capscout' update",
        "python -m capscout store push",
        "capscout audit --json --root 'a b' --accept",
        "capscout audit \\\n  --accept",
        "yes | capscout catalogue adopt x",
    ],
)
def test_a_guarded_command_is_known_in_its_usual_spellings(command):
    assert needs_approval(command)


@pytest.mark.parametrize(
    "command",
    ["capscout search 'install a printer'", "capscout audit --json; x --accept", "npm install"],
)
def test_other_commands_need_no_approval(command):
    assert not needs_approval(command)
