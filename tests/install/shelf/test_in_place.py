import json
from pathlib import Path

import pytest

from tests.harnesses.machine import link, page, plugin, skill, write
from tests.inspection.world import capscout
from tests.install.steps import json_of


@pytest.fixture
def file():
    for name in "ab":
        skill(f"~/.claude/skills/{name}")
    return Path.home() / ".claude/settings.json"


def switches(file):
    return json.loads(file.read_text())["skillOverrides"]


@pytest.mark.parametrize("back", [["a", "b"], ["b", "a"], ["--all"]])
@pytest.mark.parametrize(
    "before",
    [
        None,
        b'{\n  "model": "opus"\n}\n',
        b'\xef\xbb\xbf{\r\n\t// mine\r\n\t"skillOverrides": {\r\n\t\t"a": "on"\r\n\t}\r\n}\r\n',
    ],
)
def test_it_moves_no_file_and_the_settings_come_back_byte_for_byte(file, before, back):
    if before:
        write(file, before)
    for name in "ab":
        assert capscout("shelve", "--in-place", name).exit_code == 0
    listed = json_of("list", "--for=claude-code")["candidates"]
    assert [(each["name"], each["installation"]["name_only"]) for each in listed] == [
        ("a", True),
        ("b", True),
    ]
    for name in back:
        assert capscout("unshelve", name).exit_code == 0
    assert (file.read_bytes() if file.exists() else None) == before


@pytest.mark.parametrize("state", ["off", "user-invocable-only", "name-only"])
def test_the_users_own_switch_is_neither_lifted_nor_taken_back(file, state):
    write(file, {"skillOverrides": {"a": state}})
    assert f'a stays "{state}"' in capscout("shelve", "--in-place", "a", "b").stdout
    assert switches(file) == {"a": state, "b": "name-only"}
    capscout("unshelve", "--all")
    assert switches(file) == {"a": state}


def test_a_switch_that_the_user_changed_since_stays(file):
    capscout("shelve", "--in-place", "a")
    write(file, {"skillOverrides": {"a": "off"}})
    assert (capscout("unshelve", "a").exit_code, switches(file)) == (0, {"a": "off"})


def test_what_it_cannot_do_is_refused_and_nothing_changes(file):
    skill("~/.codex/skills/other")
    skill(plugin() / "skills/theirs")
    assert "without --in-place" in capscout("shelve", "--in-place", "a", "other").stderr
    assert "claude plugin disable kit" in capscout("shelve", "--in-place", "theirs").stderr
    assert not file.exists()
    write(file, "{broken")
    result = capscout("shelve", "--in-place", "a")
    assert (result.exit_code, str(file) in result.stderr, file.read_text()) == (1, True, "{broken")


def test_a_switch_goes_by_the_name_in_the_harnesss_folder(file):
    link("~/.claude/skills/linked", skill("~/source/real", name="declared"))
    write("~/.claude/commands/team/ship.md", page("ship"))
    capscout("shelve", "--in-place", "linked", "ship")
    assert switches(file) == {"linked": "name-only", "team:ship": "name-only"}
    write(file, {"skillOverrides": {"linked": "off"}})
    assert 'declared stays "off"' in capscout("shelve", "--in-place", "declared").stdout
    capscout("shelve", "declared")
    [shelved] = (each for each in json_of("list")["candidates"] if each["name"] == "declared")
    assert (shelved["installation"]["scope"], shelved["off"]) == (
        "shelf",
        f"switched off in {file}",
    )
