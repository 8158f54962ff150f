import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import Scout, SourceFailure, UsageError, inspect
from capscout.scout.resolver import parse_target
from tests.inspection.world import DOWNLOAD_AND_RUN, HOSTILE, PDF, capscout, conforms, write

SHA = "a" * 40


@pytest.mark.parametrize(
    ("target", "name", "pin", "ref"),
    [
        ("acme/skills", "github:acme/skills", None, None),
        ("acme/skills/pdf/SKILL.md@1.0.0", "github:acme/skills/pdf", None, "1.0.0"),
        (f"github:acme/skills/pdf@{SHA}", "github:acme/skills/pdf", SHA, None),
        ("acme/skills/@scope/x@feature/a", "github:acme/skills/@scope/x", None, "feature/a"),
        ("https://github.com/acme/skills/tree/dev/pdf", "github:acme/skills/pdf", None, "dev"),
        ("git@github.com:acme/skills.git", "github:acme/skills", None, None),
        ("npm:@acme/pdf", "npm:@acme/pdf", None, None),
        ("npm:@acme/pdf@1.2.3", "npm:@acme/pdf", "1.2.3", None),
        ("npm:pdf@^1", "npm:pdf", None, "^1"),
        ("/skills/a@b", "file:/skills/a@b", None, None),
    ],
)
def test_each_form_of_target_is_understood(target, name, pin, ref):
    candidate = parse_target(target, Path.cwd())
    assert (candidate.id, candidate.pin and candidate.pin.value) == (name, pin)
    assert candidate.distribution.ref == ref


@pytest.mark.parametrize("target", ["", "pdf", "ftp://example.com/a/b", "acme/x/../../y"])
def test_what_is_no_target_is_misuse(target):
    with pytest.raises(UsageError, match="owner/repo"):
        parse_target(target, Path.cwd())


@given(st.lists(st.sampled_from([*"a/@:.~\0 \n", "npm:", "file:", "github:", SHA]), max_size=7))
def test_any_text_is_a_candidate_or_misuse(pieces):
    try:
        assert ":" in parse_target("".join(pieces), Path("/nowhere")).id
    except UsageError as error:
        refusal = str(error)
        assert "owner/repo" in refusal


async def test_inspect_reads_a_path_and_raises_for_what_it_cannot_read():
    result = await inspect(write("a/b", {"SKILL.md": HOSTILE}))
    assert (result.verdict, result.findings[0].path) == ("reject", "SKILL.md")
    assert (await inspect("a/b")).pin == result.pin
    assert "not a sandbox" in conforms(result.to_dict(), "inspection")["limitations"][0]
    with pytest.raises(SourceFailure, match="inspection blocked"):
        await inspect("./gone")


async def test_a_popular_package_with_a_downloading_postinstall_loses_to_a_modest_clean_one(world):
    shared = {"description": "MCP server to convert PDF invoices to CSV", "license": "MIT"}
    shared["keywords"] = ["mcp", "mcp-server", "claude-code"]
    scripts = {"postinstall": DOWNLOAD_AND_RUN}
    world.npm.add("@big/pdf-invoices-csv", weekly=900_000, scripts=scripts, **shared)
    world.npm.add("pdf-invoices-csv", weekly=40, **shared)
    async with Scout(world.settings) as scout:
        task, options = (
            "convert PDF invoices to CSV",
            {"sources": ["npm"], "harness": "claude-code"},
        )
        unread = await scout.discover(task, inspect=0, **options)
        report = await scout.discover(task, **options)
    assert unread.ranked[0].candidate.id == "npm:@big/pdf-invoices-csv"
    assert (report.recommendation, report.best.candidate.id) == ("install", "npm:pdf-invoices-csv")
    assert "pdf-invoices-csv@1.0.0" in report.best.candidate.install_cmd
    (loser,) = (entry for entry in report.ranked if entry is not report.best)
    assert loser.verdict == "reject"
    assert "payload.example" in loser.findings[0].excerpt
    assert "postinstall" in " ".join(loser.inspection_notes)


@pytest.mark.parametrize(
    ("fail_on", "codes"), [(None, [0, 0, 0]), ("reject", [0, 0, 1]), ("caution", [0, 1, 1])]
)
def test_the_exit_code_follows_fail_on(fail_on, codes):
    write("clean", {"SKILL.md": PDF})
    write("binary", {"SKILL.md": PDF, "tool": b"\x7fELF\0\0"})
    write("hostile", {"SKILL.md": HOSTILE})
    flag = ["--fail-on", fail_on] if fail_on else []
    results = [capscout("inspect", name, *flag) for name in ("clean", "binary", "hostile")]
    assert [result.exit_code for result in results] == codes
    assert all("not a sandbox" in result.stdout for result in results)


def test_one_bad_target_does_not_sink_the_rest(world):
    world.configure()
    repo = world.github.add("acme/skills", {"pdf/SKILL.md": PDF})
    result = capscout("inspect", "acme/gone", "acme/skills/pdf", "--json")
    gone, read = (conforms(each, "inspection") for each in json.loads(result.stdout))
    assert (result.exit_code, gone["verdict"], read["verdict"]) == (1, None, "pass")
    assert read["pin"] == {"kind": "commit", "value": repo.commit}
    assert "acme/gone: inspection blocked" in result.stderr


def test_sarif_places_each_finding_in_the_working_folder():
    write("my skills/pdf", {"SKILL.md": HOSTILE, "tool": b"\x7fELF\0\0"})
    (run,) = json.loads(capscout("inspect", "my skills/pdf", "--sarif").stdout)["runs"]
    worst, *_, unread = run["results"]
    assert (worst["level"], unread["ruleId"]) == ("error", "unread")
    assert worst["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20skills/pdf/SKILL.md"},
        "region": {"startLine": 5},
    }
    assert {each["ruleId"] for each in run["results"]} == {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }


def test_a_strangers_control_characters_never_reach_the_terminal():
    write("odd", {"SKILL.md": PDF, "\x1b]0;x\x07.sh": DOWNLOAD_AND_RUN})
    output = capscout("inspect", "odd").stdout
    assert r"\x1b]0;x" in output
    assert "\x1b" not in output
