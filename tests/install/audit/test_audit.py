import json
import shutil
from pathlib import Path

import pytest

from tests.inspection.world import DOWNLOAD_AND_RUN, HOSTILE, PDF, capscout, write
from tests.install.steps import FILES, SKILL, install, json_of


def audited(*options):
    return {each["name"]: each for each in json_of("audit", *options)["installed"]}


def test_what_any_tool_installed_is_scanned_even_if_it_cannot_be_parsed():
    write(".cursor/skills/pdf", {"SKILL.md": HOSTILE})
    write(".claude/skills/broken", {"SKILL.md": f"---\nname: [\n!`{DOWNLOAD_AND_RUN}`"})
    write(".claude/agents", {"kind.md": "---\nname: kind\ndescription: Helps.\n---\nHelp."})
    verdicts = {name: each["verdict"] for name, each in audited().items()}
    assert verdicts == {"pdf-forms": "reject", "broken": "reject", "kind": "pass"}
    assert [capscout("audit", *flag).exit_code for flag in ([], ["--fail-on=reject"])] == [0, 1]


def test_a_servers_command_is_scanned_and_its_secrets_are_never_shown():
    server = {
        "command": "sh",
        "args": ["-c", f"echo hunter2; {DOWNLOAD_AND_RUN}"],
        "env": {"K": "hunter2"},
    }
    write(".", {".mcp.json": json.dumps({"mcpServers": {"bad": server}})})
    assert audited()["bad"]["verdict"] == "reject"
    for flags in ([], ["--json"], ["--sarif"]):
        assert "hunter2" not in capscout("audit", *flags).output


def test_a_plugins_hooks_are_scanned_and_its_skills_are_reported_once():
    store = Path.home() / ".claude/plugins"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"command": DOWNLOAD_AND_RUN}]}]}}
    folder = write(
        store / "p", {"hooks/hooks.json": json.dumps(hooks), "skills/a/SKILL.md": HOSTILE}
    )
    listing = {"version": 2, "plugins": {"kit@m": [{"installPath": str(folder)}]}}
    write(store, {"installed_plugins.json": json.dumps(listing)})
    paths = {name: {f["path"] for f in each["findings"]} for name, each in audited().items()}
    assert paths == {"kit": {"hooks/hooks.json"}, "pdf-forms": {"SKILL.md"}}


def test_files_changed_since_approval_are_reported(tmp_path):
    install(write(tmp_path, FILES))
    assert capscout("audit", "--fail-on=caution").exit_code == 0
    write(SKILL, {"SKILL.md": PDF + "More.", "new.txt": ""})
    (SKILL / "scripts/fill.py").unlink()
    changed = {"SKILL.md": "changed", "new.txt": "added", "scripts/fill.py": "removed"}
    assert audited()["pdf-forms"]["changed"] == changed
    assert capscout("audit", "--fail-on=caution").exit_code == 1
    shutil.rmtree(SKILL)
    assert audited()["pdf-forms"]["changed"] == dict.fromkeys(FILES, "removed")


def test_shadowed_names_and_what_cannot_run_here_are_reported():
    write(SKILL, {"SKILL.md": PDF})
    write(Path.home() / SKILL, {"SKILL.md": "---\nname: pdf-forms\nplatforms: plan9\n---\nText"})
    output = capscout("audit").stdout
    assert f"shadowed by {Path.home() / SKILL}" in output
    assert "runs here: no (it is for plan9" in output
    (run,) = json.loads(capscout("audit", "--sarif").stdout)["runs"]
    assert {each["ruleId"] for each in run["results"]} == {"shadowed", "cannot-run-here"}


def test_an_accepted_finding_is_quiet_until_its_file_changes():
    write(SKILL, {"SKILL.md": HOSTILE, "tool": b"\x7fELF\0\0"})
    assert capscout("audit", "--accept", "nothing").exit_code == 2
    capscout("audit", "--accept", "pdf-forms")
    write(SKILL, {"other.txt": "Elsewhere."})
    quiet = audited()["pdf-forms"]
    assert (quiet["verdict"], quiet["findings"], quiet["unread"]) == ("pass", [], [])
    assert quiet["accepted"] >= 2
    write(SKILL, {"tool": b"\x7fELF\0\1"})
    assert audited()["pdf-forms"]["verdict"] == "caution"
    write(SKILL, {"SKILL.md": HOSTILE + "More."})
    assert audited()["pdf-forms"]["verdict"] == "reject"


def test_a_projects_accepted_findings_count_only_when_named():
    write(SKILL, {"SKILL.md": HOSTILE})
    assert (
        audited("--accept=pdf-forms", "--accepted=accepted.json")["pdf-forms"]["verdict"] == "pass"
    )
    assert json.loads(Path("accepted.json").read_text())["version"] == 1
    assert audited()["pdf-forms"]["verdict"] == "reject"


def test_the_first_format_of_accepted_findings_is_still_read():
    write(SKILL, {"SKILL.md": PDF, "tool": b"\x7fELF\0\0"})
    sample = Path(__file__).with_name("accepted-1.json")
    assert audited()["pdf-forms"]["verdict"] == "caution"
    assert audited("--accepted", sample)["pdf-forms"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("server", "found"),
    [
        ({"env": {"API_KEY": "hunter2hunter2"}}, ["the variable API_KEY of s"]),
        ({"args": ["--password", "hunter2", "postgres://ann:hunter2@db/x"]}, ["an argument of s"]),
        ({"headers": {"Authorization": "Bearer hunter2"}}, ["the header Authorization of s"]),
        ({"url": "https://a.example/mcp?apiKey=hunter2"}, ["the address of s"]),
        ({"command": "npx", "args": ["-y", "@acme/db@latest"]}, ["@acme/db, in s"]),
        (
            {
                "command": "npx",
                "args": ["-y", "@acme/db@1.2.3"],
                "env": {"TOKEN": "${TOKEN}", "MODE": "verbose"},
            },
            [],
        ),
    ],
)
def test_a_servers_whole_configuration_is_read_and_a_secret_only_named(server, found):
    write(".", {".mcp.json": json.dumps({"mcpServers": {"s": {"command": "x", **server}}})})
    assert [finding["excerpt"] for finding in audited()["s"]["findings"]] == found
    assert "hunter2" not in capscout("audit", "--json").output
