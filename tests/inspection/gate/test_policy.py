import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from capscout import Scout, Settings
from capscout.inspection.gate.policy import Policy
from capscout.inspection.gate.subject import Subject
from tests.harnesses.machine import page
from tests.inspection.world import HOSTILE, capscout, world, write  # noqa: F401
from tests.install.steps import FILES, SKILL, approved, install, json_of, publish
from tests.making import CLEAN, TASK, cli, outside, popular
from tests.servers.git import git

ROOT = Path(__file__).resolve().parents[3]


def policy(text):
    return f"--policy={write('.', {'policy.toml': text}) / 'policy.toml'}"


@pytest.mark.parametrize(
    ("table", "thing", "broken"),
    [
        ({"allow": "github:Acme/*"}, Subject(["github:acme/x/y"], None), []),
        ({"allow": "github:acme/x"}, Subject(["github:acme/xy"], None), ["allow"]),
        ({"allow": []}, Subject(["npm:a"], None), ["allow"]),
        ({"allow": "npm:*"}, Subject(["file:a"], None, aliases=["npm:a"]), ["allow"]),
        (
            {"allow": "*", "deny": "github:a/b"},
            Subject(["git:git@github.com:A/b.git//c"], None),
            ["deny"],
        ),
        ({"licences": ["mit"]}, Subject(["npm:a"], "(GPL-3.0 AND ISC) OR MIT"), []),
        ({"licences": ["MIT"]}, Subject(["npm:a"], "MIT AND (GPL-3.0 OR ISC)"), ["licences"]),
        ({"licences": ["GPL-3.0-only", "Apache-2.0"]}, Subject(["npm:a"], "GPL-3.0"), []),
        ({"licences": ["Apache-2.0"]}, Subject(["npm:a"], "Apache License 2.0"), []),
        ({"licences": ["MIT"]}, Subject(["npm:a"], None), ["licences"]),
    ],
)
def test_what_each_key_forbids(table, thing, broken):
    assert [breach.rule for breach in Policy.of(table, "it").breaches(thing)] == broken


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('licenses = ["MIT"]', "'licenses'; write licences"),
        ('licences = ["MTI"]', "'MTI' is not"),
        ('deny = ["acme/*"]', "github:acme/*"),
        ('require_lock = "yes"', "true or false"),
        ("", "needs one of"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(text, named):
    for command in (["audit"], ["install", "x/y"], ["search", TASK, "--offline"]):
        result = capscout(*command, policy(text))
        assert (result.exit_code, named in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("table", "licence", "why"),
    [
        ({"deny": ["github:acme/*"]}, "MIT", "denies github:acme/*"),
        ({"licences": ["MIT"]}, "", "its licence is unknown"),
        ({"licences": ["MIT"]}, "MIT License", None),
    ],
)
async def test_a_search_passes_over_what_is_forbidden_and_says_why(table, licence, why):
    source = outside(popular(), files=CLEAN | ({"LICENSE": licence} if licence else {}))
    async with Scout(Settings(policy=table), plugins=[]) as scout:
        report = await scout.discover(TASK, sources=[source])
        unread = await scout.discover(TASK, sources=[source], inspect=0)
    assert (report.best is None, unread.best) == (bool(why), None)
    assert why is None or why in report.reason


def test_install_restore_and_update_refuse_it(world):  # noqa: F811
    repo, denial = publish(world), policy('deny = ["github:acme/skills/pdf"]')
    assert "forbidden by policy" in install("acme/skills", denial).stderr
    install()
    repo.push({"pdf/SKILL.md": FILES["SKILL.md"] + "Two."})
    assert "forbidden by policy" in approved("update", denial).stdout
    assert "forbidden by policy" in approved("restore", denial).stderr
    shutil.rmtree(SKILL)
    assert (approved("restore", denial).exit_code, SKILL.exists()) == (1, False)


def test_an_audit_fails_on_it_and_gives_each_licence(world):  # noqa: F811
    publish(world).push(
        {**{f"pdf/{p}": text for p, text in FILES.items()}, "LICENSE": "MIT License"}
    )
    install()
    rules = policy('licences = ["MIT"]\nrequire_lock = true')
    assert capscout("audit", rules).exit_code == 0
    write(
        ".",
        {
            ".cursor/skills/pdf-forms/SKILL.md": FILES["SKILL.md"],
            ".mcp.json": '{"mcpServers": {"db": {"command": "x"}}}',
        },
    )
    result = capscout("audit", rules, "--json")
    found = [
        (e["license"], [b["rule"] for b in e["forbidden"]])
        for e in json.loads(result.stdout)["installed"]
    ]
    assert (
        result.exit_code,
        found.count(("MIT", [])),
        sum("require_lock" in each for _, each in found),
    ) == (1, 1, 2)
    [run] = json.loads(capscout("audit", rules, "--sarif").stdout)["runs"]
    assert "policy-require_lock" in [each["ruleId"] for each in run["results"]]
    assert "MIT" in [each["license"] for each in run["properties"]["installed"]]


def test_the_project_alone_gets_the_same_answer_on_every_machine(monkeypatch):
    write(SKILL, {"SKILL.md": HOSTILE.replace("---\n", "---\nplatforms: plan9\n", 1)})
    alone = json_of("audit", "--scope=project")
    write(Path.home(), {f"{SKILL}/SKILL.md": page("pdf-forms"), ".claude.json": "{"})
    capscout("audit", "--accept=pdf-forms")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert (json_of("audit", "--scope=project"), alone["verdict"]) == (alone, "reject")
    assert [each["scope"] for each in json_of("audit", "--scope=user")["installed"]] == ["user"]


@pytest.mark.parametrize(("key", "code"), [("deny", 1), ("allow", 0)])
def test_an_audit_knows_a_hosted_server_by_the_address_that_a_search_does(key, code):
    server = {"type": "http", "url": "https://me:pw@mcp.acme.invalid/private-part?a=1"}
    write(".", {".mcp.json": json.dumps({"mcpServers": {"acme": server}})})
    result = cli("audit", "--scope=project", policy(f'{key} = ["https://mcp.acme.invalid"]'))
    assert (result.exit_code, "private-part" in result.output) == (code, False)


def test_the_pre_commit_hook_stops_a_commit(tmp_path):
    """With this environment's capscout, since pre-commit would build its own from a registry."""
    hooks = (
        (ROOT / ".pre-commit-hooks.yaml")
        .read_text()
        .replace("language: python", "language: system")
    )
    shipped = write(tmp_path, {".pre-commit-hooks.yaml": hooks})
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Hooks"]):
        git(shipped, *words)
    config = {"repo": str(shipped), "rev": git(shipped, "rev-parse", "HEAD")}
    config["hooks"] = [{"id": "capscout", "args": [policy("require_lock = true")]}]
    write(".", {".pre-commit-config.yaml": json.dumps({"repos": [config]})})
    git(".", "init")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run():
        git(".", "add", "-A")
        return subprocess.run(
            [sys.executable, "-m", "pre_commit", "run"], env=env, capture_output=True, text=True
        )

    assert run().returncode == 0
    write(SKILL, FILES)
    assert ((failed := run()).returncode, "not in capscout.lock" in failed.stdout) == (1, True)
