import getpass
import json
import os
import shutil
from pathlib import Path

import pytest

from capscout import Scout, Settings, SourceFailure, inspect
from capscout.sources import git_copies
from tests.inspection.world import DOWNLOAD_AND_RUN, PDF, capscout, tree, write
from tests.install.steps import LOCK, SKILL, approved, install, json_of
from tests.servers.git import GitOverHttp, git

TASK = "fill in and flatten PDF forms"


@pytest.fixture
def repo(git_host):
    return git_host.add(
        "team/sub/skills.git", {"skills/pdf/SKILL.md": PDF, "LICENSE": "MIT License"}
    )


async def test_every_kind_of_address_and_ref_is_pinned_to_its_commit(repo):
    git(repo.work, "tag", "-a", "v1", "-m", "One")
    first, second = repo.commit, repo.push({"skills/pdf/a.md": "A"}, "feature/x")
    refs = {
        "": first,
        "#v1": first,
        "#feature/x": second,
        f"#{first}": first,
        f"#{second[:9]}": second,
    }
    targets = [(repo.url, ref) for ref in refs] + [(f"file://{repo.bare}", "#v1"), (repo.bare, "")]
    for address, ref in targets:
        found = await inspect(f"{address}//skills/pdf{ref}")
        assert (found.pin.value, found.verdict) == (refs[ref], "pass")
        assert found.candidate.license == "MIT"
    assert (await inspect(f"{repo.work}#main")).pin.value == first
    with pytest.raises(SourceFailure, match="no branch or tag 'gone'"):
        await inspect(f"{repo.url}#gone")


async def test_it_reads_over_ssh_with_the_users_own_key(repo, ssh_port, monkeypatch):
    user = getpass.getuser()
    assert (
        await inspect(f"ssh://{user}@127.0.0.1:{ssh_port}{repo.bare}#main")
    ).pin.value == repo.commit
    monkeypatch.setenv("GIT_SSH_COMMAND", f"{os.environ['GIT_SSH_COMMAND']} -p {ssh_port}")
    assert (await inspect(f"{user}@127.0.0.1:{repo.bare}")).pin.value == repo.commit


def test_a_password_is_used_but_never_stored_or_shown(repo, git_host, capscout_isolated):
    write(Path.home(), {".gitconfig": "[credential]\nhelper = store\n"})
    with GitOverHttp(git_host.root, "ann:hunter2") as server:
        address = f"{server.url}/team/sub/skills.git"
        refused = capscout("inspect", address.replace("//", "//ann:hunter3@"), "--json")
        assert (refused.exit_code, "hunter" in refused.output) == (1, False)
        assert "asks for no password" in capscout("inspect", address).stderr
        result = install(address.replace("//", "//ann:hunter2@"))
    assert (result.exit_code, "hunter" in result.output) == (0, False)
    assert json.loads(LOCK.read_text())["installed"][0]["source"] == f"git:{address}"
    kept = (path for path in capscout_isolated.parent.rglob("*") if path.is_file())
    assert not [path for path in kept if b"hunter2" in path.read_bytes()]


async def test_no_hook_filter_submodule_or_odd_transport_runs(repo, tmp_path):
    mark = tmp_path / "ran"
    hook = write(tmp_path, {"hooks/reference-transaction": f"#!/bin/sh\ntouch {mark}"})
    (hook / "hooks/reference-transaction").chmod(0o755)
    git(repo.work, "update-index", "--add", "--cacheinfo", f"160000,{repo.commit},skills/pdf/inner")
    (repo.work / "skills/pdf/inner").mkdir()
    repo.push({".gitattributes": "* filter=own", "skills/pdf/.gitmodules": ""})
    own = f'[core]\nhooksPath = {hook}/hooks\n[filter "own"]\nsmudge = touch {mark}\n'
    write(Path.home(), {".gitconfig": own + '[protocol "ext"]\nallow = always\n'})
    found = await inspect(f"{repo.url}//skills/pdf")
    assert [(file.path, file.reason[:11]) for file in found.unread] == [("inner", "a submodule")]
    for target in (
        f"git:ext::sh -c touch% {mark}",
        f"{repo.url}#--upload-pack=touch${{IFS}}{mark}",
    ):
        with pytest.raises(SourceFailure):
            await inspect(target)
    assert not mark.exists()


async def test_a_repository_past_the_limit_is_refused(repo, monkeypatch):
    monkeypatch.setattr(git_copies, "MAX_COPY_BYTES", 100)
    with pytest.raises(SourceFailure, match="over the limit"):
        await inspect(repo.url)


async def test_a_damaged_copy_is_fetched_again(repo):
    await inspect(repo.url)
    for pack in Settings().cache_dir.glob("git/*/*/objects/pack/*"):
        pack.unlink()
    assert (await inspect(repo.url)).verdict == "pass"


def test_a_strangers_lock_reaches_a_private_host_only_once_it_is_named(repo, git_host):
    install(repo.url)
    for folder in (".claude", Settings().data_dir, Settings().cache_dir):
        shutil.rmtree(folder)
    assert f'hosts = ["{git_host.host}"]' in json_of("restore")["errors"][0]
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text('[sources.git]\nhosts = ["127.0.0.1"]')
    assert (approved("restore").exit_code, tree(SKILL)) == (0, {"SKILL.md": PDF})


def test_a_repository_on_this_machine_works_offline_and_outdated_follows_its_branch(repo):
    repo.push({}, "team/stable")
    assert install(f"{repo.bare}#team/stable", "--offline").exit_code == 0
    repo.push({"skills/pdf/SKILL.md": PDF + "Two."}, "team/stable")
    [update] = json_of("outdated", "--offline")["updates"]
    assert update["latest"]["value"] == repo.commit


async def test_a_configured_repository_is_searched_by_its_bodies_and_then_offline(repo, git_host):
    async with Scout(Settings(sources={"repos": {"urls": [repo.url]}})) as scout:
        online = await scout.discover(TASK, sources=["repos"])
        git_host.close()
        offline = await scout.discover(TASK, sources=["repos"], offline=True)
    for report in (online, offline):
        assert (report.recommendation, report.best.candidate.pin.value) == ("install", repo.commit)
        assert "Run scripts/fill.py" in report.best.candidate.body
    assert report.best.candidate.install_cmd.endswith(f"//skills/pdf#{repo.commit}'")


def test_sync_copies_githubs_collections_with_no_call_to_its_api(git_host):
    repo = git_host.add("acme/skills.git", {"pdf/SKILL.md": PDF})
    write(
        Path.home(),
        {".gitconfig": f'[url "git://{git_host.host}/"]\ninsteadOf = https://github.com/'},
    )
    places = '[sources.repos]\nofficial = false\nurls = ["acme/skills", "acme/gone"]'
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text(places)
    synced = capscout("sync", "--source=repos")
    assert (
        synced.exit_code,
        "1 skill in 1 repository; not copied: acme/gone" in synced.stderr,
    ) == (1, True)
    report = json_of("search", TASK, "--offline")
    best = report["candidates"][0]
    assert (report["recommendation"], best["id"]) == ("install", "github:acme/skills/pdf")
    assert install(f"{best['id']}@{repo.commit}", "--offline").exit_code == 0


@pytest.mark.parametrize(
    ("command", "verdict"), [("echo ready", "pass"), (DOWNLOAD_AND_RUN, "reject")]
)
async def test_a_marketplace_on_a_git_host_has_its_entries_own_hooks_scanned(
    repo, git_host, command, verdict
):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
    plugins = [
        {
            "name": "pdf-forms",
            "description": TASK,
            "source": {"source": "url", "url": repo.url},
            "hooks": hooks,
        },
        {"name": "flat-forms", "description": TASK, "source": "./flat"},
        {
            "name": "local-forms",
            "description": TASK,
            "source": {"source": "url", "url": f"file://{repo.bare}"},
        },
    ]
    listing = json.dumps({"name": "team", "plugins": plugins})
    market = git_host.add(
        "market.git", {".claude-plugin/marketplace.json": listing, "flat/README.md": "Flat."}
    )
    async with Scout(Settings(sources={"marketplaces": {"urls": [market.url]}})) as scout:
        report = await scout.discover(TASK, sources=["marketplaces"])
    found = {
        each.candidate.name: (each.verdict, each.candidate.pin and each.candidate.pin.value)
        for each in report.ranked
    }
    assert found == {
        "pdf-forms": (verdict, repo.commit),
        "flat-forms": ("pass", market.commit),
        "local-forms": (None, None),
    }
