import pytest

from capscout.core.candidate import Candidate, Pin
from capscout.core.errors import SourceFailure
from capscout.core.locations import Distribution
from tests.inspection.world import DOWNLOAD_AND_RUN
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


async def test_a_damaged_tarball_is_invalid_and_so_not_worth_a_retry(world):
    dist = world.npm.add("pdf")["dist"]
    del dist["integrity"], dist["shasum"]
    world.npm.tarballs["/pdf/-/pdf-1.0.0.tgz"] = b"\x1f\x8b junk"
    with pytest.raises(SourceFailure, match="not a readable") as raised:
        await world.fetch("npm:pdf")
    assert raised.value.kind == "invalid"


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
