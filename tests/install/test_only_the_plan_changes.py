"""The rule for every command that writes: all that its plan does not name stays as it was."""

import hashlib
import json
import os
import random
import re
import shutil
import stat
import tomllib
from pathlib import Path

import pytest

from capscout import Settings
from capscout.files.safe_io import resolve_parents
from tests.inspection.world import DOWNLOAD_AND_RUN, capscout, write
from tests.install.steps import CLAUDE, commit, json_of
from tests.servers.github import skill_md

# Upstream picks its files from the first list, and the user from both, so that they can collide.
UPSTREAM_NAMES = ["a.md", "b.md", "docs", "docs/a.md", "docs/deep/b.md", "scripts/run.py"]
USER_NAMES = [".env", ".git/HEAD", "docs/mine.md", "notes/x", "scripts", "docs/deep", "café x"]
SETTINGS_FILES = [".claude.json", ".claude/settings.json", ".codex/config.toml"]


class Machine:
    """A home folder and a project that a user keeps adding to, between capscout's commands."""

    def __init__(self, seed, scratch):
        self.random, self.scratch = random.Random(seed), scratch
        self.home, self.project = Path.home(), Path.cwd()
        self.outside = write(scratch / "outside", {"file": "Mine.", "folder/a.md": "Mine."})
        self.settings_files = [self.home / name for name in SETTINGS_FILES]
        self.settings_files += [self.project / ".mcp.json", self.project / "accepted.json"]
        for file in self.settings_files:
            self._make_settings_file(file)

    def publish(self, name):
        folder = self.scratch / "upstream" / name
        shutil.rmtree(folder, ignore_errors=True)
        write(folder, {"SKILL.md": skill_md(name, f"Version {self.random.random()}.")})
        for path in self.random.sample(UPSTREAM_NAMES, 3):
            if is_free(folder, path):
                write(folder, {path: self.random.choice(["# One", "# Two"])})
        return folder

    def scatter(self, folder, count=3):
        """Add the user's own files, links, hard links and empty folders, and change some modes."""
        for name in self.random.sample(UPSTREAM_NAMES + USER_NAMES, count):
            if not is_free(folder, name):
                continue
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            kind = self.random.choice(["file", "file", "link", "empty folder"])
            if kind == "link":
                path.symlink_to(self.outside / self.random.choice(["file", "folder", "missing"]))
            elif kind == "empty folder":
                path.mkdir()
            else:
                path.write_text(f"Mine, {self.random.random()}.")
        paths = [path for path in sorted([folder, *folder.rglob("*")]) if not path.is_symlink()]
        for path in self.random.sample(paths, min(2, len(paths))) if folder.exists() else ():
            self._personalise(path)

    def run(self, *command, moves=()):
        """Plan, approve and run a command, then compare all that its plan did not name."""
        named, approval = set(), []
        if command[0] in ("install", "update", "restore"):
            shown = json_of(*command)
            named = {path for plan in shown.get("plans", [shown]) for path in paths_in(plan)}
            approval = ["--approve", shown["digest"]]
        elif command[0] == "setup":
            shown = capscout(*command).output
            approval = re.findall(r"(--approve) (sha256:\w+)", shown)[0]
        before = self.snapshot()
        result = capscout(*command, *approval, *["--json"] * (command[0] == "remove"))
        if command[0] == "remove":
            removal = json.loads(result.stdout)
            named = {Path(removal["destination"], path) for path in removal["removed"]}
        after = self.snapshot()
        for source, target in moves:
            before = {moved(path, source, target): state for path, state in before.items()}
        if command[0] == "setup":
            named = {p for p in {*before, *after} if re.search(r"/skills/capscout", str(p))}
            named |= {p for p in after.keys() ^ before.keys() if p.name in shown}
        self._compare(before, after, named)
        for file, document in self.parsed_settings().items():
            assert contains(document, self.original_settings[file]), file
        return result

    def snapshot(self):
        shelf = Settings().data_dir / "shelf"
        roots = (self.home, self.project, self.scratch / "outside", self.scratch / "upstream")
        paths = [path for root in (*roots, shelf) for path in root.rglob("*")]
        return {path: state_of(path) for path in paths if path.name != "capscout.lock"}

    def _compare(self, before, after, named):
        above_named = {parent for path in named for parent in path.parents}
        settings_files = {file.resolve() for file in self.settings_files}
        for path in {*before, *after} - named:
            old, new = before.get(path), after.get(path)
            if path in settings_files:
                assert (new["mode"], new["owner"]) == (old["mode"], old["owner"]), path
            elif path.name.startswith("twin of settings"):
                assert any(path.samefile(file) for file in settings_files), path
            elif not (path in above_named and None in (old, new)):
                assert new == old, path

    def _make_settings_file(self, file):
        mine = {f"key{n}": self.random.choice([1, "é", [1, 2], True]) for n in range(3)}
        servers = {"db": {"command": "db", "args": ["--port", "1"]}}
        if file.suffix == ".toml":
            lines = [f"{key} = {json.dumps(value)}" for key, value in mine.items()]
            lines.insert(self.random.randrange(3), 'mcp_servers.db.command = "db"')
            text = "\n".join(["# Mine.", *lines, ""])
        elif file.name == "accepted.json":
            text = json.dumps({"version": 1, "accepted": []})
        else:
            text = json.dumps(mine | {"mcpServers": servers}, indent=self.random.choice([None, 2]))
        real = write(file.parent, {file.name: text}) / file.name
        if file.is_relative_to(self.home) and self.random.random() < 0.4:
            real = file.rename(self.outside / file.name)
            file.symlink_to(real)
        self._personalise(real, twin="twin of settings")
        self.original_settings = self.parsed_settings()

    def parsed_settings(self):
        return {
            file: (tomllib if file.suffix == ".toml" else json).loads(file.read_text())
            for file in self.settings_files
            if file.exists()
        }

    def _personalise(self, path, twin="twin"):
        path.chmod(self.random.choice([0o700, 0o750] if path.is_dir() else [0o600, 0o640]))
        if os.geteuid() == 0 and self.random.random() < 0.5:
            os.chown(path, 1234, 1234)
        if path.is_file() and self.random.random() < 0.5:
            (self.outside / f"{twin} {self.random.random()}").hardlink_to(path)


def is_free(folder, name):
    path = folder / name
    parents = [folder / parent for parent in Path(name).parents]
    is_blocked = any(parent.is_symlink() or parent.is_file() for parent in parents)
    return not (is_blocked or os.path.lexists(path))


def state_of(path):
    status = path.lstat()
    state = {"mode": stat.filemode(status.st_mode), "owner": (status.st_uid, status.st_gid)}
    if path.is_symlink():
        return state | {"link": os.readlink(path)}
    if path.is_file():
        return state | {"bytes": path.read_bytes(), "inode": status.st_ino}
    return state


def paths_in(plan):
    """Return the paths that a plan's JSON says it will add, change or remove."""
    old, new = ({row["path"]: row for row in plan[key]} for key in ("replaces", "files"))
    names = {name for name in {*old, *new} if old.get(name) != new.get(name)} - {*plan["kept"]}
    return [] if plan["refusal"] else [Path(plan["destination"], name) for name in names]


def moved(path, source, target):
    return target / path.relative_to(source) if path.is_relative_to(source) else path


def contains(document, part):
    if isinstance(part, dict):
        return all(key in document and contains(document[key], part[key]) for key in part)
    return all(item in document for item in part) if isinstance(part, list) else document == part


SEEDS = range(int(os.environ.get("TEST_SEEDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_life_of_a_skill_changes_only_what_each_plan_names(seed, tmp_path):
    machine = Machine(seed, tmp_path)
    folder, shelved = machine.home / ".claude/skills/tidy", Settings().data_dir / "shelf/tidy"
    user = "--scope=user"
    machine.scatter(folder, count=seed % 3)
    installed = machine.run("install", machine.publish("tidy"), *CLAUDE, user, "--replace")
    assert installed.exit_code == 0
    for options in ([], ["--replace"]):
        machine.scatter(folder, count=seed % 4)
        source = machine.publish("tidy")
        updated = machine.run("update", *options)
        assert updated.exit_code == 0 or "held back" in updated.stdout
    assert (folder / "SKILL.md").read_text() == (source / "SKILL.md").read_text()
    machine.scatter(folder)
    assert machine.run("shelve", "tidy", moves=[(folder, shelved)]).exit_code == 0
    (shelved / "SKILL.md").unlink()
    assert machine.run("restore", user, "--replace").exit_code == 0
    assert machine.run("unshelve", "tidy", moves=[(shelved, folder)]).exit_code == 0
    assert machine.run("remove", "tidy").exit_code == 0
    assert not (folder / "SKILL.md").exists()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_take_over_changes_only_what_its_plan_names(seed, tmp_path):
    machine, folder = Machine(seed, tmp_path), Path(resolve_parents(Path(".agents/skills/tidy")))
    shutil.copytree(machine.publish("tidy"), folder)
    files = sorted((p for p in folder.rglob("*") if p.is_file()), key=lambda p: str(p).lower())
    joined = b"".join(bytes(p.relative_to(folder)) + p.read_bytes() for p in files)
    source = machine.publish("tidy")
    record = {"source": commit(source.parent), "sourceType": "git", "skillPath": "tidy/SKILL.md"}
    record["computedHash"] = hashlib.sha256(joined).hexdigest()
    write(".", {"skills-lock.json": json.dumps({"version": 1, "skills": {"tidy": record}})})
    machine.scatter(folder, count=seed % 4)
    if machine.run("update", "tidy").exit_code:
        replaced = machine.run("update", "tidy", "--replace")
        assert replaced.exit_code == 0, replaced.output
    assert (folder / "SKILL.md").read_text() == (source / "SKILL.md").read_text()


@pytest.mark.parametrize("seed", SEEDS)
def test_commands_that_edit_settings_keep_all_other_keys_and_attributes(seed, tmp_path, world):
    machine, harness = Machine(seed, tmp_path), ["claude-code", "codex"][seed % 2]
    world.configure()
    world.npm.add("pdf-mcp", dependencies={"@modelcontextprotocol/sdk": "1"}, bin="x.js")
    risky = write(machine.publish("risky"), {"run.sh": DOWNLOAD_AND_RUN})
    machine.scatter(write(machine.home / ".claude/skills/own", {"SKILL.md": skill_md("own", "A.")}))
    for command in (
        ("install", "npm:pdf-mcp", "--write", f"--harness={harness}", "--scope=user"),
        ("setup", harness, "--apply"),
        ("shelve", "--in-place", "own"),
        ("unshelve", "own"),
        ("setup", harness, "--undo"),
        ("remove", "pdf-mcp"),
    ):
        assert machine.run(*command).exit_code == 0, command
    assert machine.parsed_settings() == machine.original_settings
    accepting = ("accept", risky, "--reason=Ours.", "--accepted=accepted.json")
    assert machine.run(*accepting).exit_code == 0
