"""The lock file, and the commands that work from it: restore, remove and outdated."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capscout import Scout, Settings
from capscout.core.hooks import hookimpl
from capscout.core.risk.rule import Rule
from capscout.install import make_update_plan
from capscout.install.file_states import state_of
from capscout.install.lock import Lock
from tests.inspection.world import DOWNLOAD_AND_RUN, PDF, capscout, conforms, tree, write
from tests.install.steps import FILES, LOCK, SKILL, approved, install, json_of, publish
from tests.servers.github import skill_md
from tests.servers.loopback import Server
from tests.sources.test_well_known import publish as publish_on_site

ENTRY = {
    "name": "pdf-forms",
    "kind": "skill",
    "harness": "claude-code",
    "source": "file:vendor/pdf",
    "pin": {"kind": "version", "value": "sha256"},
    "files": {"SKILL.md": {"sha256": state_of(PDF.encode(), False).sha256, "executable": False}},
}


def lock(*entries):
    LOCK.write_text(json.dumps({"version": 1, "installed": entries}))


def test_restore_rebuilds_the_same_bytes_after_one_approval(world):
    repo = publish(world)
    site, _ = publish_on_site(world.site, "skill-md", skill_md("site", "From a site.").encode())
    world.npm.add("bundle", files={"skills/csv/SKILL.md": skill_md("csv", "Reads CSV.")})
    write("vendor/own", {"SKILL.md": skill_md("own", "Ours.")})
    for target in ("acme/skills/pdf", site, "npm:bundle", "vendor/own"):
        assert install(target).exit_code == 0
    before = tree(".")
    entries = json.loads(before["capscout.lock"])["installed"]
    assert [entry["name"] for entry in entries] == ["csv", "own", "pdf-forms", "site"]
    assert entries[1]["source"] == "file:vendor/own"
    shutil.rmtree(".claude")
    repo.push({"pdf/SKILL.md": "Newer."})
    world.npm.add("bundle", "2.0.0")

    assert (capscout("restore").exit_code, Path(".claude").exists()) == (1, False)
    assert approved("restore").exit_code == 0
    assert tree(".") == before
    assert os.access(SKILL / "scripts/fill.py", os.X_OK)
    assert capscout("restore").exit_code == 0


def test_restore_skips_a_source_that_gives_other_bytes_and_restores_the_rest(world):
    repo = publish(world)
    install()
    install(write("vendor/own", {"SKILL.md": skill_md("own", "Ours.")}))
    shutil.rmtree(".claude")
    repo.commits[repo.commit]["pdf/scripts/fill.py"] = b"swapped"
    result = approved("restore")
    assert (result.exit_code, set(tree(".claude"))) == (1, {"skills/own/SKILL.md"})
    assert "no longer gives the locked bytes of scripts/fill.py" in result.stderr


def test_restore_keeps_edits_unless_told_to_replace(world):
    publish(world)
    install()
    write(SKILL, {"SKILL.md": "Edited."})
    assert (approved("restore").exit_code, tree(SKILL)["SKILL.md"]) == (1, "Edited.")
    assert (approved("restore", "--replace").exit_code, tree(SKILL)["SKILL.md"]) == (0, PDF)


def test_the_first_format_is_still_read_however_it_was_saved():
    sample = Path(__file__).with_name("lock-1.json").read_text()
    conforms(json.loads(sample), "lock")
    LOCK.write_bytes(b"\xef\xbb\xbf" + sample.replace("\n", "\r\n").encode())
    write("vendor/pdf", {"SKILL.md": PDF})
    assert approved("restore").exit_code == 0
    assert tree(SKILL) == {"SKILL.md": PDF}


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"version": 4}', "version 4 is newer"), ("<<<<<<< HEAD", "damaged"), ("[]", "damaged")],
)
def test_a_lock_file_that_cannot_be_read_is_named_and_never_overwritten(tmp_path, text, cause):
    LOCK.write_text(text)
    result = capscout("install", write(tmp_path, FILES))
    assert (result.exit_code, tree(".")) == (1, {"capscout.lock": text})
    assert f"capscout.lock: {cause}" in result.stderr


@pytest.mark.parametrize(
    "hostile",
    [
        {"name": "../../vendor/pdf"},
        {"name": ".."},
        {"files": {"../../../vendor/pdf/SKILL.md": ENTRY["files"]["SKILL.md"]}},
        {"kind": "agent", "files": {"other.md": ENTRY["files"]["SKILL.md"]}},
        {"harness": "../vendor"},
    ],
)
def test_a_strangers_lock_directs_no_write_and_no_deletion(hostile):
    write(".", {"vendor/pdf/SKILL.md": PDF, f"{SKILL}/mine": "", ".claude/agents/other.md": PDF})
    lock(ENTRY | hostile)
    before = tree(".")
    assert approved("restore", "--replace").exit_code == 1
    assert capscout("remove", (ENTRY | hostile)["name"]).exit_code == 1
    assert tree(".") == before


@pytest.mark.parametrize("link", [SKILL, SKILL.parent, SKILL / "inner"])
def test_remove_deletes_nothing_through_a_link(tmp_path, link):
    files = dict.fromkeys(["SKILL.md", "pdf-forms/SKILL.md"], PDF)
    link.parent.mkdir(parents=True)
    link.symlink_to(write(tmp_path, files))
    lock(ENTRY | {"files": dict.fromkeys(["SKILL.md", "inner/SKILL.md"], *ENTRY["files"].values())})
    capscout("remove", "pdf-forms")
    assert tree(tmp_path) == files


def test_an_address_in_a_lock_gets_no_token_and_reaches_no_private_host(world, monkeypatch):
    world.configure()
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    with Server() as unknown:
        lock(
            *(
                ENTRY
                | {"name": name, "source": "well-known:example.com/pdf"}
                | {"address": {"type": "skill-md", "url": server.url, "origin": server.url}}
                for name, server in (("a", world.site), ("b", unknown))
            )
        )
        assert len(json_of("restore")["errors"]) == 2
    assert unknown.requests == []
    assert ["Authorization" in request.headers for request in world.site.requests] == [False]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "..", "a/b", "agent", "x"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["kind", "value", "sha256", "url", "/"]), inner, max_size=3
        )
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from([*ENTRY, "address", "installed_at"]), JSON, max_size=2), JSON
)
def test_every_entry_is_usable_or_a_fault(changed, other):
    lock(ENTRY | changed, other)
    read = Lock("project", Settings())
    assert len(read.installed) + len(read.invalid) == 2
    assert all(each.path.parent.name in ("skills", "agents") for each in read.installed)


def test_remove_takes_what_was_written_and_keeps_the_users_work(world):
    publish(world, FILES | {"docs/a.md": "A"})
    install()
    write(SKILL, {"scripts/fill.py": "Edited.", "notes.txt": "Mine."})
    result = capscout("remove", "pdf-forms")
    assert tree(SKILL) == {"scripts/fill.py": "Edited.", "notes.txt": "Mine."}
    assert not (SKILL / "docs").exists()
    assert "notes.txt and scripts/fill.py" in result.stdout
    assert json.loads(LOCK.read_text())["installed"] == []


def test_remove_leaves_what_another_tool_installed_and_asks_which_of_two(world):
    publish(world)
    write(".claude/skills/other", {"SKILL.md": PDF})
    install()
    install("acme/skills/pdf", "--scope=user")
    assert capscout("remove", "other").exit_code == 1
    assert "--scope" in capscout("remove", "pdf-forms").stderr
    assert capscout("remove", "pdf-forms", "--scope=project").exit_code == 0
    assert os.listdir(".claude/skills") == ["other"]
    assert (Path.home() / SKILL / "SKILL.md").exists()


@pytest.mark.parametrize("target", ["Acme/skills/pdf", "./vendor/pdf"])
def test_remove_takes_the_target_that_install_took(world, target):
    publish(world)
    write("vendor/pdf", FILES)
    install(target.lower())
    assert (capscout("remove", target).exit_code, SKILL.exists()) == (0, False)


def test_outdated_shows_the_diff_and_its_command_updates(world):
    repo = publish(world)
    install()
    files = dict(repo.commits[repo.commit])
    repo.push(files | {"README.md": "Elsewhere."})
    assert json_of("outdated")["updates"] == []
    repo.push(files | {"pdf/scripts/fill.py": "if True:\n    print('flat')\n"})
    (update,) = json_of("outdated")["updates"]
    assert (update["latest"]["value"], update["new_findings"]) == (repo.commit, [])
    assert "  -print('filled')\n  +if True:\n  +    print('flat')" in capscout("outdated").stdout
    assert "filled" in tree(SKILL)["scripts/fill.py"]
    approved(*shlex.split(update["install_cmd"])[1:])
    assert "flat" in tree(SKILL)["scripts/fill.py"]


def test_outdated_shows_what_a_poisoned_update_adds_and_offers_no_command(world):
    repo = publish(world)
    install()
    repo.push({"pdf/SKILL.md": f"{PDF}!`{DOWNLOAD_AND_RUN}`"})
    (update,) = json_of("outdated")["updates"]
    assert (update["verdict"], update["install_cmd"]) == ("reject", None)
    assert "payload.example" in update["new_findings"][0]["excerpt"]
    assert "payload.example" in update["diff"]


def test_outdated_follows_the_branch_that_was_installed_and_never_calls_an_outage_current(world):
    repo = publish(world)
    repo.push({"pdf/SKILL.md": PDF}, "stable")
    install("acme/skills/pdf@stable")
    assert json_of("outdated") == {"version": 1, "updates": [], "errors": []}
    result = capscout("outdated", "--offline")
    assert (result.exit_code, result.stdout) == (1, "")


async def test_a_plugins_finding_in_an_unchanged_file_is_not_new(tmp_path):
    class Plugin:
        @hookimpl
        def capscout_rules(self):
            return [Rule(id="no-flattening", pattern="flatten", why="Not allowed here.")]

    install(write(tmp_path, FILES))
    write(tmp_path, {"new.md": "Now flatten it."})
    async with Scout(plugins=[Plugin()]) as scout:
        [update] = (await make_update_plan(scout=scout)).updates
    assert [finding.path for finding in update.new_findings] == ["new.md"]
