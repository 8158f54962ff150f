"""Every source that reads a listing keeps the contract, whatever its service does."""

import hashlib
import json
from contextlib import ExitStack

import pytest

from capscout import Scout, Settings
from capscout.testing import check_source
from tests.servers.github import GitHubServer, skill_md
from tests.servers.listings import ArdRegistry, RegistryServer, Site, ard_entry
from tests.sources.searching import names, search, source_named

TASK = "extract tables from a PDF"
ABOUT = "Extract tables from a PDF"
NAME = "pdf-tables"
SKILL = skill_md(NAME, ABOUT)
REPOSITORY = f"https://github.com/ann/{NAME}"


# Each gives a source's name, its service holding `count` things, and its settings table.
def _mcp_registry(count):
    server = RegistryServer()
    for _ in range(count):
        server.publish(f"com.acme/{NAME}-extract", ABOUT)
    return "mcp-registry", server, {"url": server.url}


def _marketplaces(count):
    plugin = {"name": NAME, "description": ABOUT, "source": {"source": "url", "url": REPOSITORY}}
    site = Site({"/m.json": {"name": "market", "plugins": [plugin] * count}})
    return "marketplaces", site, {"urls": [f"{site.url}/m.json"]}


def _repos(count):
    github = GitHubServer()
    github.add("ann/skills", {"a/SKILL.md": SKILL} if count else None)
    return "repos", github, {**github.table, "urls": ["ann/skills"], "official": False}


def _well_known(count):
    digest = f"sha256:{hashlib.sha256(SKILL.encode()).hexdigest()}"
    entry = {"name": NAME, "description": ABOUT, "type": "skill-md", "digest": digest}
    index = {"skills": [entry | {"url": "/a/SKILL.md"}] * count}
    site = Site({"/.well-known/agent-skills/index.json": index, "/a/SKILL.md": SKILL})
    return "well-known", site, {"urls": [site.url]}


def _ard_catalog(count):
    catalog = {"entries": [ard_entry(NAME, ABOUT)] * count}
    site = Site({"/.well-known/ai-catalog.json": catalog, f"/skills/{NAME}/SKILL.md": SKILL})
    return "ard", site, {"urls": [site.url]}


def _ard_registry(count):
    registry = ArdRegistry([ard_entry(NAME, ABOUT)] * count)
    return "ard", registry, {"urls": [f"{registry.url}/search"]}


def _dsh_topic(count):
    github = GitHubServer()
    github.add(f"ann/{NAME}", description=ABOUT, topics=["dsh-plugin"] * count)
    return "dsh-topic", github, {"url": github.url}


def _dsh_plugins(count):
    data = json.dumps({"plugins": [{"url": REPOSITORY, "description": ABOUT}] * count})
    site = Site({"/web/data.js": f"window.__DSH_DATA__ = {data};"})
    return "dsh-plugins", site, {"url": site.url}


def _dsh_harness_list(count):
    site = Site({"/README.md": "## Coding\n" + f"- [{NAME}]({REPOSITORY}) — {ABOUT}\n" * count})
    return "dsh-harness-list", site, {"url": site.url}


def _dsh_registry(count):
    site = Site({"/plugins.json": [{"url": REPOSITORY, "description": ABOUT}] * count})
    return "dsh-registry", site, {"url": site.url}


SERVICES = (
    *(_mcp_registry, _marketplaces, _repos, _well_known, _ard_catalog, _ard_registry),
    *(_dsh_topic, _dsh_plugins, _dsh_harness_list, _dsh_registry),
)


@pytest.fixture(params=SERVICES, ids=lambda service: service.__name__[1:])
def start(request):
    with ExitStack() as servers:

        def started(count=1):
            name, server, table = request.param(count)
            return source_named(name, Settings(sources={name: table})), servers.enter_context(
                server
            )

        yield started


async def test_it_keeps_the_contract_and_sends_nothing_private(start):
    source, server = start()
    (found,) = await check_source(source, task=TASK)
    assert found.description == ABOUT
    assert "canary" not in repr(server.requests)


async def test_an_empty_answer_is_no_error(start):
    assert await check_source(start(count=0)[0], task=TASK) == ()


async def test_its_status_takes_no_request(start):
    source, server = start()
    assert (await source.status()).note
    assert not server.requests


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("rate-limit", "rate-limit"), ("html", "invalid"), ("shape", "invalid"), (500, "error")],
)
async def test_a_refusal_or_a_wrong_answer_is_an_error_and_never_no_results(start, fault, kind):
    source, server = start()
    server.fail(fault)
    result = await search(source, TASK)
    assert ({error.kind for error in result.errors}, result.candidates) == ({kind}, ())
    assert all(error.retry_after for error in result.errors) == (fault == "rate-limit")


async def test_a_body_that_is_cut_off_is_asked_for_again(start):
    source, server = start()
    server.fail("cut", times=1)
    result = await search(source, TASK)
    assert (len(names(result)), result.errors) == (1, ())


async def test_a_hang_is_a_timeout(start):
    source, server = start()
    server.fail("hang")
    assert {error.kind for error in (await search(source, TASK, seconds=0.1)).errors} == {"timeout"}


@pytest.mark.parametrize("service", [_well_known, _ard_catalog, _repos])
async def test_a_listed_skill_is_read_and_pinned_by_a_whole_search(service):
    name, server, table = service(1)
    tables = {name: table, "github": getattr(server, "table", {})}
    with server:
        async with Scout(Settings(sources=tables)) as scout:
            report = await scout.discover(TASK, sources=[name])
    (entry,) = report.ranked
    assert (entry.candidate.name, entry.match, report.complete) == (NAME, "exact", True)
    assert entry.candidate.pin.value in entry.candidate.install_cmd
