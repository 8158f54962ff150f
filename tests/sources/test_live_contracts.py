"""What holds for every live search, against each service's server."""

import asyncio
import copy
import json
from typing import NamedTuple

import pytest
from attrs import evolve
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capscout import Settings
from capscout.sources.web import WebSource
from capscout.testing import check_source
from tests.servers.clawhub import ClawHubServer
from tests.servers.github import skill_md
from tests.servers.loopback import Reply, json_reply
from tests.servers.npm import NpmServer
from tests.servers.skills_sh import SkillsShServer
from tests.servers.web import BraveServer, SearxngServer
from tests.sources.searching import search, source_named

ABOUT = "Extract tables from a PDF"
SKILL = "github:acme/pdf-skills/skills/pdf-tables"


class Case(NamedTuple):
    source: object
    server: object
    finds: str
    hits_at: tuple  # the keys that lead to the list of hits in an answer


@pytest.fixture(
    params=["code", "repositories", "npm", "skills-sh", "clawhub", "searxng", "brave"],
)
def case(request, github, start):
    files = {"skills/pdf-tables/SKILL.md": skill_md("pdf-tables", ABOUT)}
    github.add("acme/pdf-skills", files, description=f"A skill to {ABOUT}")

    def configured(name, server, **env):
        return Settings(sources={"github": github.table, name: server.table}, env=env)

    match request.param:
        case "code" | "repositories":
            env = {"GITHUB_TOKEN": github.token} if request.param == "code" else {}
            return Case(
                source_named("github", configured("github", github, **env)),
                github,
                SKILL,
                ["items"],
            )
        case "npm":
            (server := start(NpmServer)).add("pdf", description=ABOUT, keywords=["claude-code"])
            return Case(
                source_named("npm", configured("npm", server)), server, "npm:pdf", ["objects"]
            )
        case "skills-sh":
            (server := start(SkillsShServer)).add("pdf-tables", "acme/pdf-skills")
            return Case(
                source_named("skills-sh", configured("skills-sh", server)),
                server,
                SKILL,
                ["skills"],
            )
        case "clawhub":
            (server := start(ClawHubServer)).add("pdf", summary=ABOUT)
            source = source_named("clawhub", configured("clawhub", server))
            return Case(source, server, "clawhub:pdf", ["results"])
    brave = request.param == "brave"
    server = start(BraveServer if brave else SearxngServer)
    server.add("https://github.com/acme/pdf-skills/tree/main/skills/pdf-tables")
    source = WebSource(settings=configured("web", server, BRAVE_API_KEY=BraveServer.key))
    return Case(source, server, SKILL, ["web", "results"] if brave else ["results"])


def rewrite_hits(case, change):
    def answer(request):
        reply = type(case.server).answer(case.server, request)
        if "search" not in request.path:
            return reply
        page = holder = json.loads(reply.body)
        for key in case.hits_at[:-1]:
            holder = holder[key]
        holder[case.hits_at[-1]] = change(holder[case.hits_at[-1]])
        return evolve(reply, body=json_reply(page).body)

    case.server.answer = answer


async def test_it_keeps_the_contract_and_describes_its_hit(case):
    [found] = await check_source(case.source, "pdf tables")
    assert (found.id, found.description) == (case.finds, ABOUT)


async def test_its_status_takes_no_request(case):
    status = await case.source.status()
    assert status.note
    assert (status.skipped, case.server.requests) == (None, [])


async def test_an_empty_answer_is_asked_again_in_other_words_and_is_no_error(case):
    rewrite_hits(case, lambda hits: [])
    result = await search(case.source, keywords=["pdf", "tables", "extract"])
    assert (result.candidates, result.errors) == ((), ())
    asked = [r.query.get("q") or r.query["text"] for r in case.server.requests]
    assert list(result.sent) == asked
    assert "pdf" in asked[0]
    assert 2 <= len(set(asked)) == len(asked) <= (3 if case.source.name == "github" else 5)


async def test_only_plain_keywords_leave(case):
    words = ["user:me", "OR", '"x"', "a b", "-y", "pdf"]
    result = await search(case.source, "pdf in /home/ada/secret.txt", keywords=words)
    assert [candidate.id for candidate in result.candidates] == [case.finds]
    assert not any(
        word in " ".join(result.sent) for word in ("user:me", " OR ", '"x"', "a b", "-y")
    )
    assert not any("secret" in request.target for request in case.server.requests)


async def test_a_task_with_no_keyword_sends_nothing(case):
    assert (await search(case.source, keywords=[])).skipped
    assert case.server.requests == []


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("rate-limit", "rate-limit"),
        ("html", "invalid"),
        ("shape", "invalid"),
        ("cut", "network"),
        ("hang", "timeout"),
        (500, "error"),
    ],
)
async def test_an_outage_is_an_error_and_never_an_empty_answer(case, fault, kind):
    case.server.fail(fault)
    result = await search(case.source, seconds=0.1 if fault == "hang" else 30)
    assert ([error.kind for error in result.errors], result.candidates) == ([kind], ())
    assert len(result.sent) == 1
    assert bool(result.errors[0].retry_after) == (fault == "rate-limit")


async def test_malformed_records_are_counted_and_cost_only_themselves(case):
    rewrite_hits(case, lambda hits: [None, *hits, {"name": 7}])
    result = await search(case.source)
    assert [candidate.id for candidate in result.candidates] == [case.finds]
    assert [(e.kind, "2 malformed records" in e.error) for e in result.errors] == [("record", True)]


async def test_no_more_records_are_read_than_a_search_can_use(case):
    rewrite_hits(case, lambda hits: [*hits, *[{}] * 200_000])
    result = await search(case.source)
    assert [candidate.id for candidate in result.candidates] == [case.finds]
    assert int(result.errors[0].error.split()[0]) < 250


async def test_millions_of_records_are_refused_unparsed(case):
    case.server.fail(Reply(b'{"%s": [%s{}]}' % (case.hits_at[-1].encode(), b"{}," * 3_000_000)))
    [error] = (await search(case.source)).errors
    assert (error.kind, "more than 1,000,000 values" in error.error) == ("invalid", True)


async def test_records_that_are_all_unknown_are_a_changed_shape(case):
    rewrite_hits(case, lambda hits: [{"hit": hit} for hit in hits])
    assert [error.kind for error in (await search(case.source)).errors] == ["invalid"]


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800/\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def _fields(record):
    for key, value in record.items():
        yield (record, key)
        yield from _fields(value) if isinstance(value, dict) else ()


async def test_no_value_in_any_field_of_one_record_costs_another(case):
    loop = asyncio.get_running_loop()

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 1000), _VALUES)
    def check(place, value):
        def with_a_damaged_copy(hits):
            if not hits:
                return hits
            fields = list(_fields(damaged := copy.deepcopy(hits[0])))
            record, key = fields[place % len(fields)]
            record[key] = value
            return [hits[0], damaged]

        rewrite_hits(case, with_a_damaged_copy)
        result = asyncio.run_coroutine_threadsafe(search(case.source), loop).result()
        assert case.finds in [candidate.id for candidate in result.candidates]
        assert not any(error.is_outage for error in result.errors)

    await asyncio.to_thread(check)
