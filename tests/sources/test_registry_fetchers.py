import hashlib

import pytest

from capscout.core.candidate import Candidate, Pin
from capscout.core.errors import SourceFailure
from capscout.core.locations import Distribution, SiteDownload
from tests.files.formats.test_archive import tarred
from tests.inspection.world import DOWNLOAD_AND_RUN, PDF
from tests.servers.loopback import Reply, json_reply, text_reply
from tests.servers.npm import tarball


@pytest.mark.parametrize(
    ("ref", "version"), [(None, "1.10.0"), ("latest", "2.0.0-rc.1"), ("~1.9", "1.9.0")]
)
async def test_npm_pins_one_exact_version(world, ref, version):
    world.npm.add("@acme/pdf", "1.11.0", deprecated="broken")
    for published in ("1.9.0", "1.10.0", "2.0.0-rc.1"):
        world.npm.add("@acme/pdf", published)
    fetched = await world.fetch(
        Candidate(id="npm:@acme/pdf", name="x", distribution=Distribution(ref=ref))
    )
    assert fetched.pin == Pin("version", version)
    assert version.encode() in fetched.files["package.json"]


async def test_a_version_that_npm_lacks_is_not_replaced_by_another(world):
    world.npm.add("pdf")
    with pytest.raises(SourceFailure, match=r"no version '1\.0\.1'"):
        await world.fetch(Candidate(id="npm:pdf", name="x", pin=Pin("version", "1.0.1")))


@pytest.mark.parametrize("dropped", ["integrity", "shasum"])
async def test_a_tarball_that_fails_its_integrity_check_is_not_read(world, dropped):
    del world.npm.add("pdf")["dist"][dropped]
    world.npm.tarballs["/pdf/-/pdf-1.0.0.tgz"] = tarball({"package.json": "{}"})
    with pytest.raises(SourceFailure, match="integrity"):
        await world.fetch("npm:pdf")


async def test_a_tarball_with_no_hash_is_a_caution(world):
    dist = world.npm.add("pdf")["dist"]
    del dist["integrity"], dist["shasum"]
    assert (await world.inspect("npm:pdf")).verdict == "caution"


@pytest.mark.parametrize("hidden_in", ["tarball", "registry"])
async def test_a_script_in_only_one_copy_of_the_manifest_is_found(world, hidden_in):
    scripts = {"postinstall": DOWNLOAD_AND_RUN}
    if hidden_in == "tarball":
        del world.npm.add("pdf", scripts=scripts)["scripts"]
    else:
        world.npm.add("pdf")["scripts"] = scripts
    inspection = await world.inspect("npm:pdf")
    assert (inspection.verdict, inspection.install_script) == ("reject", True)
    assert "manifest-mismatch" in {finding.rule for finding in inspection.findings}


async def test_clawhub_gives_a_version_its_systems_and_its_moderation(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF}, os=["darwin"], verdict="suspicious")
    world.clawhub.add("pdf", {"SKILL.md": "another's"}, owner="eve")
    inspection = await world.inspect(
        Candidate(id="clawhub:pdf", name="x", distribution=Distribution(owner="ada"))
    )
    assert inspection.candidate.install_cmd == "capscout install clawhub:ada/pdf@1.0.0"
    assert inspection.candidate.needs.systems == ("macos",)
    assert inspection.verdict == "caution"


async def test_clawhubs_files_are_checked_against_its_digests(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF})
    record = {"path": "SKILL.md", "sha256": hashlib.sha256(PDF.encode()).hexdigest()}
    world.clawhub.routes["/api/v1/skills/pdf/versions/1.0.0"] = lambda _: json_reply(
        {"version": {"files": [record]}}
    )
    assert "SKILL.md" in (await world.fetch("clawhub:pdf")).files
    record["sha256"] = "0" * 64
    with pytest.raises(SourceFailure, match="digest"):
        await world.fetch("clawhub:pdf")


async def test_the_meta_file_that_clawhub_replaces_fails_no_check(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF, "_meta.json": '{"slug": "as-first-published"}'})
    assert (await world.fetch("clawhub:pdf")).files["SKILL.md"] == PDF.encode()


async def test_a_clawhub_handoff_is_read_from_github(world):
    repo = world.github.add("acme/skills", {"pdf/SKILL.md": PDF})
    handoff = {"repo": "acme/skills", "commit": repo.commit, "path": "pdf"}
    world.clawhub.add("pdf", version=None, handoff=handoff)
    assert (await world.fetch("clawhub:pdf")).pin == Pin("commit", repo.commit)


def publish(site, form, body):
    digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
    entry = {"name": "pdf", "type": form, "url": "/pdf", "digest": digest}
    site.routes["/.well-known/agent-skills/index.json"] = json_reply({"skills": [entry]})
    site.routes["/pdf"] = Reply(body)
    return f"well-known:{site.url.removeprefix('http://')}/pdf", digest


@pytest.mark.parametrize(
    ("form", "body"),
    [("skill-md", PDF.encode()), ("archive", tarred(("SKILL.md", PDF.encode())))],
    ids=["skill-md", "archive"],
)
async def test_a_well_known_skill_is_checked_against_its_digest(world, form, body):
    name, digest = publish(world.site, form, body)
    fetched = await world.fetch(name)
    assert (fetched.files, fetched.pin.value) == ({"SKILL.md": PDF.encode()}, digest)
    world.site.routes["/pdf"] = Reply(body + b"\n")
    with pytest.raises(SourceFailure, match="does not match"):
        await world.fetch(name)


async def test_the_older_index_lists_files_and_none_is_asked_for_outside_its_folder(world):
    entry = {"name": "pdf", "files": ["SKILL.md", "../../admin"]}
    world.site.routes["/.well-known/skills/index.json"] = json_reply({"skills": [entry]})
    world.site.routes["/.well-known/skills/pdf/SKILL.md"] = text_reply(PDF)
    inspection = await world.inspect(f"well-known:{world.site.url.removeprefix('http://')}/pdf")
    assert (inspection.verdict, inspection.candidate.pin.kind) == ("reject", "digest")
    assert not any("admin" in path for path in world.site.paths)


async def test_a_private_address_is_reached_only_if_the_user_configured_it(world):
    del world.tables["well-known"]
    name, _ = publish(world.site, "skill-md", PDF.encode())
    served = Distribution(download=SiteDownload("skill-md", f"{world.site.url}/pdf"))
    assert (await world.inspect(Candidate(id=name, name="pdf", distribution=served))).blocked
    assert world.site.requests == []


async def test_clawhub_is_read_at_the_hits_version_where_it_has_no_details(world):
    world.clawhub.add("pdf", files={"SKILL.md": PDF}, version="1.2.0")
    world.clawhub.fail(404, path="/api/v1/skills/")
    fetched = await world.fetch(Candidate(id="clawhub:pdf", name="pdf", version="1.2.0"))
    assert fetched.pin == Pin("version", "1.2.0")
