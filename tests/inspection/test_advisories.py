import json
from pathlib import Path

import pytest

from capscout import Scout
from capscout.sources import MemorySource
from tests.inspection.world import PDF, capscout, write
from tests.install.steps import SKILL, commit, install, json_of
from tests.making import popular
from tests.servers.loopback import json_reply
from tests.servers.osv import OsvServer

PINS = {"SKILL.md": PDF, "requirements.txt": "pdfminer==20.1\nreqeusts==1.0\n"}


@pytest.fixture
def osv(world):
    with OsvServer() as server:
        world.tables["osv"] = server.table
        world.configure()
        yield server


def found(result):
    known = (each for each in result["findings"] if each["rule"].startswith("known-"))
    return [(each["severity"], each["excerpt"]) for each in known]


def audited(*options):
    [only] = json_of("audit", *options)["installed"]
    return only


def serve(**server):
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"pdf": server}}))


def test_malware_is_rejected_and_a_flaw_names_its_id_and_the_next_fix(world, osv):
    world.github.add("acme/pdf", PINS)
    osv.page_size = 1
    flaw = {
        "ecosystem": "PyPI",
        "fixed": ["19.9", "21.0", "20.10"],
        "summary": "Runs a \x1b[2Jfont",
    }
    osv.add("GHSA-1", "pdfminer", ["20.1"], aliases=["PYSEC-1"], **flaw)
    osv.add("PYSEC-1", "pdfminer", ["20.1"], aliases=["GHSA-1"], **flaw)
    osv.add("PYSEC-2", "pdfminer", ["20.1"], ecosystem="PyPI")
    osv.add("PYSEC-3", "pdfminer", ["3.0"], ecosystem="PyPI")
    result = json_of("inspect", "acme/pdf")
    assert result["verdict"] == "caution"
    assert [excerpt.split("; ")[:2] for _, excerpt in found(result)] == [
        ["pdfminer 20.1 has GHSA-1", "fixed in 20.10"],
        ["pdfminer 20.1 has PYSEC-2", "no fix is known"],
    ]
    shown = capscout("inspect", "acme/pdf").output
    assert ("PYSEC-2" in shown, "\x1b" in shown) == (True, False)
    osv.add("MAL-2026-1", "reqeusts", ecosystem="PyPI")
    assert "known-malware" in json_of("install", "acme/pdf")["refusal"]


async def test_a_search_passes_over_a_package_that_is_itself_malware(world, osv):
    world.npm.add("pdf-tables", "1.0.0", {"index.js": ""})
    osv.add("GHSA-2", "pdf-tables", ["1.0.0"], database_specific={"cwe_ids": ["CWE-506"]})
    async with Scout(world.settings, plugins=[]) as scout:
        source = MemorySource([popular("npm:pdf-tables")], stage="remote")
        report = await scout.discover("extract tables from a PDF", sources=[source])
    assert report.best is None
    assert "known-malware" in report.ranked[0].refusal


@pytest.mark.parametrize(
    "files",
    [
        {
            "requirements.txt": "-r deps/all.in\n",
            "deps/all.in": "-r x.txt\n",
            "deps/x.txt": "bad==1.0",
        },
        {".mcp.json": json.dumps({"mcpServers": {"a": {"command": "uvx", "args": ["bad==1.0"]}}})},
    ],
)
def test_included_requirements_and_bundled_servers_are_checked(files, world, osv):
    world.github.add("acme/pdf", {"SKILL.md": PDF, **files})
    osv.add("MAL-1", "bad", ["1.0"], ecosystem="PyPI")
    assert json_of("inspect", "acme/pdf")["verdict"] == "reject"


def test_thousands_of_packages_go_in_batches(world, osv):
    pins = "".join(f"p{number}==1.0\n" for number in range(2100))
    world.github.add("acme/pdf", {"SKILL.md": PDF, "requirements.txt": pins})
    osv.add("MAL-1", "p999", ecosystem="PyPI")
    assert json_of("inspect", "acme/pdf")["verdict"] == "reject"
    assert osv.paths.count("/v1/querybatch") == 3


@pytest.mark.parametrize("fault", [500, "html", json_reply({"results": []})])
def test_an_outage_is_stated_and_is_no_pass_for_an_audit(fault, world, osv):
    world.github.add("acme/pdf", {f"{name}/{p}": c for name in "ab" for p, c in PINS.items()})
    write(SKILL, PINS)
    osv.fail(fault)
    assert "not checked with OSV: 2 packages" in " ".join(json_of("inspect", "acme/pdf/a")["notes"])
    assert "not checked with OSV" in capscout("install", "acme/pdf", "--all").output
    result = capscout("audit", "--online", "--fail-on", "caution")
    assert (result.exit_code, "not checked with OSV" in result.output) == (1, True)


def test_a_plain_audit_asks_nothing_but_keeps_what_an_online_one_found(world, osv):
    write(SKILL, PINS)
    osv.add("MAL-1", "reqeusts", ecosystem="PyPI")
    assert (audited()["verdict"], osv.requests) == ("pass", [])
    assert audited("--online", "--scope=project")["verdict"] == "reject"
    osv.requests.clear()
    assert (found(audited()), osv.requests) == (
        [("critical", "reqeusts 1.0 has MAL-1")],
        [],
    )
    assert json_of("search", "fill in PDF forms", "--offline")["best"] is None
    del osv.records["MAL-1"]
    assert [audited("--online")["verdict"], audited()["verdict"]] == ["pass", "pass"]


def test_accepting_one_advisory_does_not_accept_the_next(world, osv):
    write(SKILL, PINS)
    osv.add("PYSEC-1", "pdfminer", ecosystem="PyPI")
    capscout("accept", "pdf-forms", "--online", "--reason", "We read no fonts.")
    osv.add("PYSEC-2", "pdfminer", ecosystem="PyPI")
    assert found(audited("--online")) == [("warning", "pdfminer 20.1 has PYSEC-2; no fix is known")]


@pytest.mark.parametrize(
    ("command", "args", "versions", "verdict"),
    [
        ("npx", ["-y", "pdf-mcp@1.0.0"], ["1.0.0"], "reject"),
        ("npx", ["-y", "pdf-mcp@1.0.1"], ["1.0.0"], "pass"),
        ("npx", ["-y", "pdf-mcp@latest"], None, "reject"),
        ("npx", ["-y", "pdf-mcp"], ["1.0.0"], "caution"),  # one old release was hijacked
        ("uvx", ["pdf-mcp==1.0"], ["1.0"], "reject"),
        ("uvx", ["pdf-mcp==1.1"], ["1.0"], "pass"),
        ("bash", ["-c", "cd /srv && npx -y pdf-mcp@1.0.0"], ["1.0.0"], "reject"),
    ],
)
def test_the_package_that_a_server_starts_is_checked(command, args, versions, verdict, osv):
    serve(command=command, args=args)
    osv.add("MAL-1", "pdf-mcp", versions, ecosystem="PyPI" if command == "uvx" else "npm")
    assert audited("--online")["verdict"] == verdict
    assert audited()["verdict"] == verdict


def test_nothing_is_sent_of_a_private_repository_or_a_local_folder(world, osv, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", world.github.token)
    world.github.add("acme/skills", {f"pdf/{p}": c for p, c in PINS.items()}, private=True)
    for target in ("acme/skills/pdf", write("mine", PINS)):
        assert "not known to be public" in capscout("inspect", target).output
    assert install().exit_code == 0
    assert "not known to be public" in audited("--online")["unchecked"][0]
    assert osv.requests == []


def test_every_result_says_that_another_git_hosts_packages_were_not_checked(osv, tmp_path):
    address, said = commit(write(tmp_path, PINS)), "not checked with OSV: 2 packages"
    assert said in " ".join(json_of("inspect", address)["notes"])
    assert said in install(address, "--harness=codex").stdout  # A set shows only its warnings.
    assert said in capscout("audit", "--online").stdout
    assert osv.requests == []


def test_a_dependency_with_a_range_is_checked_by_name(world, osv):
    world.npm.add("ranged", dependencies={"evil": "^1.0.0", "once-hijacked": "^5.0.0"})
    osv.add("MAL-1", "evil")
    osv.add("MAL-2", "once-hijacked", ["5.6.1"])
    result = json_of("inspect", "npm:ranged")
    assert found(result) == [("critical", "evil has MAL-1")]
    assert "the unpinned once-hijacked;" in " ".join(result["notes"])


def test_an_unpinned_server_with_advisories_is_said_to_be_unchecked(osv):
    serve(command="npx", args=["-y", "pdf-mcp@latest"])
    osv.add("GHSA-1", "pdf-mcp", ["1.0.0"])
    assert "the unpinned pdf-mcp;" in audited("--online")["unchecked"][0]


def test_no_name_from_a_private_registry_is_sent(world, osv, capscout_isolated):
    world.npm.add("secret-mcp", "1.0.0", {"index.js": ""})
    world.npm.token = "t"
    npmrc = f"@corp:registry=https://npm.corp.example\n{world.npm.url[5:]}/:_authToken=t\n"
    write(capscout_isolated, {".npmrc": npmrc})
    assert json_of("inspect", "npm:secret-mcp")["verdict"] == "pass"
    write(capscout_isolated, {".npmrc": npmrc.splitlines()[0]})
    packages = {
        "node_modules/left-pad": {"version": "1.0.0", "resolved": f"{world.npm.url}/l.tgz"},
        "node_modules/@corp/ui": {"version": "1.0.0"},
        "node_modules/billing": {"version": "1.0.0", "resolved": "https://corp.example/b.tgz"},
    }
    files = {
        "SKILL.md": PDF,
        "package-lock.json": json.dumps({"packages": packages}),
        "requirements.txt": "--extra-index-url https://corp.example/simple\nledger==1.0\n",
    }
    write(SKILL, files)
    serve(command="npx", args=["--registry", "https://corp.example", "payroll@1.0.0"])
    capscout("audit", "--online")
    assert osv.asked == {"left-pad"}
