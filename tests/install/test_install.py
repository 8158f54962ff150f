import json
import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from attrs import evolve

from capscout import Candidate, Fetched, Pin, Scout, Settings, discover_sync, hookimpl
from capscout.catalogue.catalogue import Catalogue
from capscout.files import transaction
from capscout.install import InstallError, apply_plan, make_plan
from capscout.scout.history import save_report
from capscout.sources import MemorySource
from capscout.sources.mcp_registry.server_json import read_server
from tests.catalogue.hearings import heard
from tests.inspection.world import DOWNLOAD_AND_RUN, HOSTILE, PDF, capscout, conforms, tree, write
from tests.install.steps import CLAUDE, FILES, LOCK, SKILL, approved, install, json_of, publish
from tests.servers.github import skill_md

PROGRAM = "from capscout.cli import run; run()"


def test_a_task_leads_to_an_approved_install_and_then_to_use_existing(world):
    world.configure()
    facts = {
        "description": "Skill to fill in PDF forms",
        "topics": ("agent-skills", "claude-skills"),
    }
    world.github.add("acme/pdf-forms", FILES, stars=500, **facts)
    world.clawhub.add("pdf-forms", FILES, summary="Fill in PDF forms", downloads=5000)
    search = ("search", "fill in and flatten PDF forms", *CLAUDE)
    report = json_of(*search)
    assert report["recommendation"] == "install"
    _, *command = shlex.split(report["candidates"][report["best"] - 1]["install_cmd"])

    assert approved(*command, *CLAUDE).exit_code == 0

    report = json_of(*search)
    assert report["recommendation"] == "use-existing"
    assert report["candidates"][report["best"] - 1]["path"] == str(SKILL.absolute())


@pytest.mark.parametrize("pin_moves", [True, False])
def test_a_source_that_changes_between_plan_and_approval_gets_nothing_installed(world, pin_moves):
    repo = publish(world)
    digest = json_of("install", "acme/skills/pdf", *CLAUDE)["digest"]
    if pin_moves:
        repo.push({"pdf/SKILL.md": PDF + "One more line."})
    else:
        repo.commits[repo.commit]["pdf/scripts/fill.py"] = b"print('swapped')"
    result = capscout("install", "acme/skills/pdf", *CLAUDE, "--approve", digest)
    assert (result.exit_code, tree(".")) == (1, {})
    assert "nothing was installed" in result.stderr


def test_the_scanned_bytes_are_written_with_their_run_bits_and_locked(world):
    repo = publish(world)
    assert install().exit_code == 0
    assert (SKILL / "scripts/fill.py").read_bytes() == b"print('filled')\r\n"
    assert os.access(SKILL / "scripts/fill.py", os.X_OK)
    assert not os.access(SKILL / "SKILL.md", os.X_OK)
    assert set(tree(".")) == {f"{SKILL}/{path}" for path in FILES} | {"capscout.lock"}
    (entry,) = conforms(json.loads(LOCK.read_text()), "lock")["installed"]
    assert (entry["source"], entry["pin"]["value"]) == ("github:acme/skills/pdf", repo.commit)
    assert entry["installed_at"]


def test_without_a_terminal_it_shows_the_plan_and_changes_nothing(world):
    repo = publish(world)
    shown = capscout("install", "acme/skills/pdf", *CLAUDE)
    plan = conforms(json_of("install", "acme/skills/pdf", *CLAUDE), "plan")
    assert (shown.exit_code, plan["installed"], tree(".")) == (1, False, {})
    for told in (repo.commit, "fill.py", str(SKILL), "runs here: yes", plan["digest"], "not who"):
        assert told in shown.stdout


def test_a_digest_is_for_one_destination_and_there_is_no_blanket_yes(world):
    publish(world)
    digest = json_of("install", "acme/skills/pdf", *CLAUDE)["digest"]
    for options in (("--scope=user", "--approve", digest), ("--approve", ""), ("--yes",)):
        assert capscout("install", "acme/skills/pdf", *CLAUDE, *options).exit_code != 0
    assert tree(".") == tree(Path.home()) == {}


@pytest.mark.parametrize(("answer", "installed"), [(b"y\n", True), (b"\n", False)])
def test_at_a_terminal_it_asks(tmp_path, answer, installed):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [sys.executable, "-c", PROGRAM, "install", write(tmp_path, FILES), *CLAUDE]
    ended = subprocess.run(command, stdin=theirs, stdout=theirs, timeout=60)
    for end in (ours, theirs):
        os.close(end)
    assert (ended.returncode == 0, SKILL.exists()) == (installed, installed)


def test_a_source_that_changes_while_a_person_is_asked_gets_nothing_installed(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", PROGRAM, "install", write(tmp_path, FILES), *CLAUDE]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as asking:
        os.close(theirs)
        shown = b""
        while b"not who agreed" not in shown:  # the plan's last line
            shown += os.read(ours, 4096)
        write(tmp_path, {"SKILL.md": PDF + "One more line."})
        os.write(ours, b"y\n")
    os.close(ours)
    assert (asking.returncode, tree(".")) == (1, {})


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"SKILL.md": HOSTILE}, "rejected"),
        (
            {"SKILL.md": "---\nname: a\nplatforms: plan9\n---\nText"},
            "cannot run here: it is for plan9",
        ),
        ({"SKILL.md": PDF, "a/.GIT/config": ""}, "not safe to write"),
        ({"SKILL.md": PDF, "a\nb": ""}, "not safe to write"),
        ({"SKILL.md": PDF, "big": "version https://git-lfs.github.com/spec/v1"}, "not all of its"),
    ],
)
def test_a_refused_plan_cannot_be_approved(world, files, reason):
    publish(world, files)
    result = install()
    assert (result.exit_code, tree(".")) == (1, {})
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("name", "folder"),
    [("../../../x", "x"), ("/etc/cron.d", "etc-cron-d"), (".git", "git"), ("My PDF", "my-pdf")],
)
def test_a_hostile_name_stays_inside_the_skills_folder(tmp_path, name, folder):
    assert install(write(tmp_path, {"SKILL.md": skill_md(name, "Does things.")})).exit_code == 0
    assert set(tree(".")) == {f".claude/skills/{folder}/SKILL.md", "capscout.lock"}


def test_a_name_with_no_letters_is_refused(tmp_path):
    result = capscout("install", write(tmp_path, {"SKILL.md": skill_md("..", "Does things.")}))
    assert (result.exit_code, "no name" in result.stderr) == (1, True)


def test_what_is_there_is_overwritten_only_when_asked(world):
    publish(world)
    write(SKILL, {"SKILL.md": "Mine.", "notes.txt": "Mine."})
    assert "--replace" in install().stderr
    assert tree(SKILL) == {"SKILL.md": "Mine.", "notes.txt": "Mine."}
    assert "kept as they are: notes.txt" in install("acme/skills/pdf", "--replace").stdout
    assert (set(tree(SKILL)), tree(SKILL)["SKILL.md"]) == ({*FILES, "notes.txt"}, PDF)


def test_an_update_needs_no_replace_unless_the_user_edited_it(world):
    repo = publish(world)
    install()
    write(SKILL, {"scripts/__pycache__/fill.pyc": ""})
    repo.push({"pdf/SKILL.md": PDF + "Two."})
    assert install().exit_code == 0
    assert tree(SKILL) == {"SKILL.md": PDF + "Two."}
    write(SKILL, {"SKILL.md": "Edited."})
    assert "changed since they were installed" in install().stderr


def test_a_link_at_the_destination_is_replaced_and_never_followed(world, tmp_path):
    publish(world)
    SKILL.parent.mkdir(parents=True)
    SKILL.symlink_to(write(tmp_path, {"SKILL.md": "Elsewhere."}))
    assert install().exit_code == 1
    assert install("acme/skills/pdf", "--replace").exit_code == 0
    assert (SKILL.is_symlink(), tree(tmp_path)) == (False, {"SKILL.md": "Elsewhere."})


@pytest.mark.parametrize("link", [".claude", ".claude/skills", "capscout.lock"])
@pytest.mark.parametrize("inside", [True, False])
def test_a_projects_link_cannot_lead_a_write_elsewhere(world, tmp_path, link, inside):
    publish(world)
    goal = Path(".git").absolute() if inside else tmp_path
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(goal / "file" if link == "capscout.lock" else goal)
    result = capscout("install", "acme/skills/pdf", *CLAUDE)
    assert (result.exit_code, "link" in result.stderr, tree(goal)) == (1, True, {})


def test_links_between_harnesses_and_the_users_own_links_are_kept(world, tmp_path):
    publish(world)
    for link, goal in (
        (SKILL.parent, Path(".agents/skills")),
        (Path.home() / SKILL.parent, tmp_path),
    ):
        for folder in (link.parent, goal):
            folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(goal.absolute())
    install()
    install("acme/skills/pdf", "--scope=user")
    assert (
        tree(".agents/skills").keys() == tree(tmp_path).keys() == {f"pdf-forms/{p}" for p in FILES}
    )


async def test_python_makes_a_plan_and_applies_the_approved_one(tmp_path):
    plan = await make_plan(write(tmp_path, FILES), harness="claude-code")
    write(tmp_path, {"SKILL.md": HOSTILE})
    with pytest.raises(InstallError, match="digest"):
        apply_plan(plan, approved="sha256:" + "0" * 64)
    swapped = evolve(plan.payload, content={"SKILL.md": b"other"})
    with pytest.raises(InstallError, match="altered"):
        apply_plan(evolve(plan, payload=swapped), approved=plan.digest)
    assert apply_plan(plan, approved=plan.digest) == (SKILL.absolute(),)
    assert tree(SKILL)["SKILL.md"] == PDF


async def test_a_destination_that_changed_after_the_plan_is_left_alone(tmp_path):
    plan = await make_plan(write(tmp_path, FILES), harness="claude-code")
    write(SKILL, {"SKILL.md": "Mine."})
    with pytest.raises(InstallError, match="has changed since"):
        apply_plan(plan, approved=plan.digest)
    assert tree(SKILL) == {"SKILL.md": "Mine."}


@pytest.fixture
async def update(tmp_path):
    first = await make_plan(write(tmp_path, FILES), harness="claude-code")
    apply_plan(first, approved=first.digest)
    write(tmp_path, {path: content + "# Two." for path, content in FILES.items()})
    return await make_plan(tmp_path, harness="claude-code")


@pytest.mark.parametrize("in_one_step", [True, False])
@pytest.mark.parametrize("failing", [1, 2, 3])
async def test_a_full_disk_leaves_the_old_state(update, monkeypatch, failing, in_one_step):
    before, calls = tree("."), []

    def fsync(_):
        calls.append(None)
        if len(calls) == failing:  # each of two files, then the lock file
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    if not in_one_step:
        monkeypatch.setattr(transaction, "_exchanged", lambda *_: False)
    with pytest.raises(InstallError, match="No space"):
        apply_plan(update, approved=update.digest)
    assert tree(".") == before


def test_one_skill_of_several_is_chosen_by_name(world):
    world.configure()
    skills = {"skills/pdf/SKILL.md": PDF, "skills/csv/SKILL.md": skill_md("csv", "Reads CSV.")}
    world.npm.add("bundle", files=skills)
    result = capscout("install", "npm:bundle", *CLAUDE)
    assert (result.exit_code, "skills/csv and skills/pdf" in result.stderr) == (2, True)
    install("npm:bundle", "--skill", "pdf")
    assert tree(".claude/skills") == {"pdf-forms/SKILL.md": PDF}


def test_no_skill_is_taken_from_a_rejected_package(world):
    world.configure()
    world.npm.add("bundle", files={"pdf/SKILL.md": PDF}, scripts={"postinstall": DOWNLOAD_AND_RUN})
    assert "rejected" in install("npm:bundle", "--skill", "pdf").stderr
    assert tree(".") == {}


def test_an_agent_is_one_file_under_its_harnesss_suffix(tmp_path):
    text = "---\nname: reviewer\ndescription: Reviews code.\n---\nReview it."
    approved("install", write(tmp_path, {"a.md": text}) / "a.md", "--harness", "github-copilot")
    assert tree(".github") == {"agents/reviewer.agent.md": text}
    assert capscout("remove", "reviewer").exit_code == 0
    assert tree(".github") == {}


def test_an_mcp_server_is_printed_pinned_and_nothing_is_written(world):
    world.configure()
    world.npm.add("pdf-mcp", "2.1.0", dependencies={"@modelcontextprotocol/sdk": "1"}, bin="x.js")
    result = capscout("install", "npm:pdf-mcp", *CLAUDE)
    assert (result.exit_code, tree(".")) == (0, {})
    assert "claude mcp add --scope project pdf-mcp -- npx -y pdf-mcp@2.1.0" in result.stdout
    world.npm.packages["pdf-mcp"]["versions"]["2.1.0"]["scripts"] = {"install": DOWNLOAD_AND_RUN}
    rejected = capscout("install", "npm:pdf-mcp", *CLAUDE)
    assert (rejected.exit_code, "npx" in rejected.stdout) == (1, False)


def test_a_plugins_plan_has_its_pinned_settings_and_the_step_that_follows(world):
    world.configure()
    repo = world.github.add("acme/kit", {".claude-plugin/plugin.json": '{"name": "kit"}'})
    plan = json_of("install", "acme/kit", *CLAUDE)
    assert repo.commit in plan["config"]
    assert "claude plugin install kit@pinned-kit" in " ".join(plan["notes"])


def test_a_catalogue_entry_is_installed_at_the_pin_that_was_judged(world):
    repo = publish(world)
    entry = {"name": "pdf", "kind": "skill", "url": "https://github.com/acme/skills/tree/main/pdf"}
    entry["pin"] = {"kind": "commit", "value": repo.commit}
    entry |= {"keep": "yes", "hearing": {"verdict": "Works."}}
    recorded = Catalogue().record(entry)
    repo.push({"pdf/SKILL.md": HOSTILE})
    assert install(recorded.id).exit_code == 0
    assert tree(SKILL)["SKILL.md"] == PDF


def judge(**fields):
    return Catalogue().record(heard("pdf-forms", path="pdf", **fields))


@pytest.mark.parametrize(
    "target", ["pdf-forms", "acme/skills/pdf", "github:acme/skills/pdf", "acme/skills"]
)
def test_what_a_hearing_refused_is_not_installed_under_any_name(world, target):
    entry = judge(pin=publish(world).commit, keep="no", hearing={"verdict": "It leaks."})
    refused = install(target)
    assert (refused.exit_code, tree(".")) == (1, {})
    assert "refused at a hearing on 20" in refused.stderr
    assert "It leaks; to overrule that" in refused.stderr
    Catalogue().forget(entry.id)
    assert install("acme/skills/pdf").exit_code == 0


@pytest.mark.parametrize(("harness", "exit_code"), [("claude-code", 1), ("dsh", 0)])
def test_a_hearings_runs_here_holds_only_for_its_own_harness(world, harness, exit_code):
    entry = judge(pin=publish(world).commit, runsHere="no", harness=harness)
    assert install(entry.id).exit_code == exit_code


def test_a_judged_pin_outranks_a_saved_reports_and_another_pin_is_pointed_out(world):
    repo = publish(world)
    judged, newer = repo.commit, repo.push({"pdf/SKILL.md": PDF + "More."})
    found = Candidate(id="github:acme/skills/pdf", name="pdf-forms", pin=Pin("commit", newer))
    source = MemorySource([found], stage="remote")
    save_report(discover_sync("pdf forms", sources=[source], inspect=0))
    assert json_of("install", found.id)["pin"]["value"] == newer
    judge(pin=judged)
    assert json_of("install", found.id)["pin"]["value"] == judged
    assert judged in json_of("install", "acme/skills/pdf")["notes"][0]


def test_a_damaged_catalogue_is_named_and_does_not_stop_a_folders_install(tmp_path):
    write(Settings().data_dir, {"skill-catalogue.json": "{"})
    result = install(write(tmp_path, FILES))
    assert (result.exit_code, "skill-catalogue.json: damaged" in result.stdout) == (0, True)


def test_an_approved_install_can_be_repeated(tmp_path):
    command = ("install", write(tmp_path, FILES), *CLAUDE)
    approval = ("--approve", json_of(*command)["digest"])
    capscout(*command, *approval)
    before = tree(".")
    again = capscout(*command, *approval)
    assert (again.exit_code, tree("."), "already at the" in again.stdout) == (0, before, True)
    write(SKILL, {"SKILL.md": "Edited."})
    assert capscout(*command, "--replace", *approval).exit_code == 1


def test_an_agent_with_no_harness_asks_for_one(tmp_path):
    write(tmp_path, {"a.md": "---\nname: a\ndescription: Helps.\n---\nHelp."})
    assert "as in --harness claude-code" in capscout("install", tmp_path / "a.md").stderr


async def test_a_private_id_from_a_saved_report_is_fetched_by_its_own_source():
    async def search(_):
        return [Candidate(id="7", name="pdf-forms", description="Fill in PDF forms")]

    async def fetch(_):
        return Fetched({"SKILL.md": PDF.encode()})

    class Plugin:
        @hookimpl
        def capscout_sources(self):
            return [
                SimpleNamespace(name="wiki", stage="remote", tier=1, search=search, fetch=fetch)
            ]

    async with Scout(Settings(), plugins=[Plugin()]) as scout:
        save_report(await scout.discover("fill in PDF forms"))
        plan = await make_plan("7", scout=scout)
    apply_plan(plan, approved=plan.digest)
    assert tree(".agents/skills") == {"pdf-forms/SKILL.md": PDF}
    assert json.loads(LOCK.read_text())["installed"][0]["found_by"] == "wiki"


def test_a_registry_servers_secrets_and_arguments_come_from_the_saved_report(world):
    world.npm.add("pdf-mcp", mcpName="com.acme/pdf")
    package = {"registryType": "npm", "identifier": "pdf-mcp", "version": "1.0.0"}
    package["environmentVariables"] = [{"name": "PDF_KEY", "isRequired": True, "isSecret": True}]
    package["packageArguments"] = [
        {"type": "positional", "value": "serve"},
        {"type": "named", "name": "--root", "isRequired": True},
        {"type": "named", "name": "--verbose"},
    ]
    server = {"name": "com.acme/pdf", "description": "Fill in PDF forms", "packages": [package]}
    world.configure()
    source = MemorySource([read_server(server, id="mcp:com.acme/pdf")], stage="remote")
    report = discover_sync("fill in PDF forms", sources=[source, "npm"], harness="cursor")
    save_report(report)
    plan = json_of(*shlex.split(report.best.candidate.install_cmd)[1:], "--harness=cursor")
    assert json.loads(plan["config"])["mcpServers"]["pdf-mcp"] == {
        "command": "npx",
        "args": ["-y", "pdf-mcp@1.0.0", "serve", "--root", "<root>"],
        "env": {"PDF_KEY": "${env:PDF_KEY}"},
    }
    assert (plan["secrets"], Path(plan["config_file"]).name) == (["PDF_KEY"], "mcp.json")


def test_an_autonoetic_agent_is_a_folder_and_goes_only_to_its_own_harness(tmp_path):
    text = "---\nname: coder\nmetadata:\n  autonoetic:\n    version: 1\n---\nCodes."
    write(tmp_path, {"agents/coder/SKILL.md": text, "agents/coder/runtime.lock": "", "README": ""})
    assert "is a Markdown file" in capscout("install", tmp_path, *CLAUDE).stderr
    approved("install", tmp_path, "--harness", "autonoetic")
    assert set(tree("agents")) == {"coder/SKILL.md", "coder/runtime.lock"}


def test_a_submodules_pointer_to_git_is_no_part_of_a_skill(tmp_path):
    install(write(tmp_path, FILES | {".git": "gitdir: ../.git/modules/pdf\n"}))
    assert set(tree(SKILL)) == set(FILES)
