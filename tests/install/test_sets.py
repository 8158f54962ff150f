"""Several things under one approval, updates, and what other installers left."""

import hashlib
import json
import os
import pty
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from capscout import Settings
from tests.inspection.world import DOWNLOAD_AND_RUN, HOSTILE, PDF, capscout, conforms, tree, write
from tests.install.steps import CLAUDE, FILES, LOCK, SKILL, approved, install, json_of, publish
from tests.making import PROGRAM
from tests.servers.git import git
from tests.servers.github import skill_md

THREE = ("--harness=claude-code", "--harness=codex", "--harness=cursor")


def skills(names, text="One."):
    return {f"skills/{name}/SKILL.md": skill_md(name, text) for name in names}


def test_fourteen_skills_for_three_harnesses_are_installed_restored_updated_and_removed(git_host):
    names = [f"s{n}" for n in range(14)]
    repo = git_host.add("team/skills.git", skills(names))
    assert len(capscout("install", repo.url, "--all", *THREE).stdout.splitlines()) < 22
    assert approved("install", repo.url, "--all", *THREE).exit_code == 0
    before = tree(".")
    assert len(before) == 43

    repo.push(skills(names[:2], "Two."))
    for folder in (".claude", ".agents", ".cursor", Settings().cache_dir):
        shutil.rmtree(folder)
    assert (approved("restore").exit_code, tree(".")) == (0, before)

    assert approved("update").stdout.count('+description: "Two."') == 2
    assert sum("Two." in text for text in tree(".").values()) == 6
    assert "up to date" in capscout("update").stdout

    assert capscout("remove", "s3").exit_code == 0
    assert len(tree(".")) == len(json.loads(LOCK.read_text())["installed"]) + 1 == 40


def test_each_named_skill_goes_to_each_named_harness_from_whichever_target_holds_it(tmp_path):
    targets = [write(tmp_path / "one", skills("abc")), write(tmp_path / "two", skills("de"))]
    approved("install", *targets, "--skill=a", "--skill=b", "--skill=e", *THREE[:2])
    assert set(tree(".")) - {str(LOCK)} == {
        f"{h}/skills/{n}/SKILL.md" for h in (".claude", ".agents") for n in "abe"
    }
    assert "named z" in capscout("install", *targets, "--skill=z").stderr


def test_one_refused_part_stops_all_and_the_plan_says_how_to_leave_it_out(tmp_path):
    write(tmp_path, skills("ab") | {"skills/pdf/SKILL.md": HOSTILE})
    refused = approved("install", tmp_path, "--all", *THREE)
    assert (refused.exit_code, tree("."), "pdf-forms was not" in refused.stderr) == (1, {}, True)
    command = refused.stdout.partition("is refused: capscout")[2].splitlines()[0]
    assert (approved(*shlex.split(command)).exit_code, len(tree("."))) == (0, 7)


def test_two_things_for_one_place_are_refused(tmp_path):
    targets = [write(tmp_path / text, skills("a", text)) for text in ("One", "Two")]
    assert "goes to the same place" in approved("install", *targets).stderr


def test_at_a_terminal_a_person_chooses_among_several(tmp_path):
    ours, theirs = pty.openpty()
    os.write(ours, b"9\n1, c\ny\n")
    command = [*PROGRAM, "install", write(tmp_path, skills("abc")), *CLAUDE]
    assert subprocess.run(command, stdin=theirs, stdout=theirs, timeout=60).returncode == 0
    for end in (ours, theirs):
        os.close(end)
    assert sorted(os.listdir(SKILL.parent)) == ["a", "c"]


def test_an_update_keeps_edits_and_is_held_back_where_it_would_lose_one(tmp_path):
    install(write(tmp_path, FILES | {"gone.md": "Gone."}))
    mine = {"scripts/fill.py": "Edited.", "notes.md": "Mine."}
    (write(SKILL, mine) / "gone.md").unlink()
    write(tmp_path, {"SKILL.md": PDF + "Two."})
    assert (approved("update").exit_code, tree(SKILL)) == (0, mine | {"SKILL.md": PDF + "Two."})
    write(tmp_path, {"scripts/fill.py": "Three."})
    held = approved("update", "pdf-forms")
    assert (held.exit_code, "held back" in held.stdout, tree(SKILL)["scripts/fill.py"]) == (
        1,
        True,
        "Edited.",
    )
    assert approved("update", "--replace").exit_code == 0
    assert tree(SKILL) == tree(tmp_path) | {"notes.md": "Mine."}


def test_a_poisoned_update_is_shown_and_held_back_while_the_rest_go_on(tmp_path):
    approved("install", write(tmp_path, skills("ab")), "--all", *CLAUDE)
    write(
        tmp_path,
        skills("a", "Two.")
        | {"skills/b/SKILL.md": skill_md("b", "One.", f"!`{DOWNLOAD_AND_RUN}`")},
    )
    result = approved("update")
    assert (result.exit_code, "download-and-run" in result.stdout) == (1, True)
    assert tree(".claude") == skills("a", "Two.") | skills("b")


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_skill_of_npx_is_known_and_can_be_taken_over(git_host, scope, edited):
    repo = git_host.add("team/skills.git", {f"pdf/{path}": text for path, text in FILES.items()})
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text(f'[sources.git]\nhosts = ["{git_host.host}"]')
    record = {"source": repo.url, "sourceType": "git", "skillPath": "pdf/SKILL.md"}
    if scope == "user":
        root, file = Path.home(), ".agents/.skill-lock.json"
        record["skillFolderHash"] = git(repo.work, "rev-parse", "HEAD:pdf")
    else:
        root, file = Path.cwd(), "skills-lock.json"
        joined = "".join(path + FILES[path] for path in ("scripts/fill.py", "SKILL.md"))
        record["computedHash"] = hashlib.sha256(joined.encode()).hexdigest()
    theirs = json.dumps({"version": 1, "skills": {"pdf-forms": record}})
    folder = write(write(root, {file: theirs}) / ".agents/skills/pdf-forms", FILES)
    [audited] = json_of("audit")["installed"]
    assert (audited["source"], audited["installer"]) == (f"git:{repo.url}//pdf", "npx skills")
    assert json_of("outdated")["updates"] == []
    write(folder, {"notes.md": "Mine."} if edited else {})
    repo.push({"pdf/SKILL.md": PDF + "Two."})
    assert json_of("update")["updates"] == []
    [update] = json_of("outdated")["updates"]
    assert (update["install_cmd"] is None) == edited
    assert approved("update", "pdf-forms").exit_code == int(edited)
    assert ("Two." in tree(folder)["SKILL.md"], (root / file).read_text()) == (not edited, theirs)
    assert json_of("audit")["installed"][0]["installer"] == ("npx skills" if edited else "capscout")


def test_a_skill_of_gh_is_current_in_spite_of_the_metadata_in_it(world):
    publish(world)
    told = "metadata:\n  github-repo: https://github.com/acme/skills\n  github-path: pdf\n---\n"
    write(SKILL, FILES | {"SKILL.md": told.join(PDF.rsplit("---\n", 1))})
    assert json_of("outdated") == {"version": 1, "updates": [], "errors": []}
    assert (approved("update", "pdf-forms").exit_code, tree(SKILL)["SKILL.md"]) == (0, PDF)


@pytest.mark.parametrize(
    ("harness", "file", "text"),
    [
        (
            "claude-code",
            ".mcp.json",
            '{\r\n  // ours\r\n  "mcpServers": {\r\n    "db": {"command": "x"}\r\n  }\r\n}',
        ),
        ("codex", ".codex/config.toml", '# ours\n[mcp_servers.db]\ncommand = "x"\n'),
        (
            "opencode",
            "opencode.jsonc",
            '{\n  "mcp": {\n    "db": {"command": ["x"]} // ours\n  }\n}\n',
        ),
    ],
)
def test_a_server_is_written_locked_audited_restored_updated_and_removed(
    world, harness, file, text
):
    world.configure()
    facts = {"dependencies": {"@modelcontextprotocol/sdk": "1"}, "bin": "x.js"}
    world.npm.add("pdf-mcp", "2.1.0", **facts)
    write(".", {file: text})
    assert approved("install", "npm:pdf-mcp", "--write", "--harness", harness).exit_code == 0
    written = Path(file).read_text()
    assert ("pdf-mcp@2.1.0" in written, "ours" in written) == (True, True)
    assert conforms(json.loads(LOCK.read_text()), "lock")["version"] == 2

    write(".", {file: written.replace("@2.1.0", "@9.0.0")})
    audited = {each["name"]: each for each in json_of("audit")["installed"]}["pdf-mcp"]
    assert (audited["source"], audited["changed"]) == ("npm:pdf-mcp", {"pdf-mcp": "changed"})
    world.npm.add("pdf-mcp", "2.2.0", **facts)
    write(".", {file: text})
    assert (approved("restore").exit_code, Path(file).read_text()) == (0, written)
    assert approved("update").exit_code == 0
    assert Path(file).read_text() == written.replace("@2.1.0", "@2.2.0")
    assert (capscout("remove", "pdf-mcp").exit_code, Path(file).read_bytes()) == (0, text.encode())


def test_a_strangers_lock_cannot_make_a_server_start_something_else(world):
    world.configure()
    world.npm.add("pdf-mcp", dependencies={"@modelcontextprotocol/sdk": "1"}, bin="x.js")
    approved("install", "npm:pdf-mcp", "--write", *CLAUDE)
    Path(".mcp.json").unlink()
    lock = json.loads(LOCK.read_text())
    [entry] = lock["installed"]
    entry["server"]["args"][1] = "other@1.0.0"
    forged = json.dumps(entry["server"], sort_keys=True, indent=2).encode()
    entry["files"]["pdf-mcp"]["sha256"] = hashlib.sha256(forged).hexdigest()
    LOCK.write_text(json.dumps(lock))
    assert (approved("restore").exit_code, Path(".mcp.json").exists()) == (1, False)
