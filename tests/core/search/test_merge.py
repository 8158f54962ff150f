from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import Pin, SourceResult
from capscout.core.report import Status
from capscout.core.search.assessment import SourceAnswer
from capscout.core.search.merge import merge
from tests.making import NOW, outside, thing

GITHUB, NPM = outside(name="github"), outside(name="npm", tier=3)
REPOSITORY = "https://github.com/acme/pdf"


def merged(*pairs):
    answers = (SourceAnswer(source, Status.OK, SourceResult([each])) for source, each in pairs)
    finds = merge(hit for answer in answers for hit in answer.hits)
    return sorted((found.with_source_details() for found in finds), key=repr)


def test_one_thing_from_several_sources_names_them_all_and_the_better_tier_wins():
    [one] = merged(
        (NPM, thing("github:Acme/PDF", "npm's words", license="MIT", stars=1)),
        (GITHUB, thing("github:acme/pdf", "GitHub's words", stars=9)),
    )
    assert (one.sources, one.description) == (("github", "npm"), "GitHub's words")
    assert (one.stars, one.license, one.tier) == (9, "MIT", 2)


def test_within_a_tier_the_newer_wins():
    old = thing("npm:a", "old", updated_at=NOW - timedelta(days=1))
    [one] = merged(
        (outside(name="a"), old), (outside(name="b"), thing("npm:a", "new", updated_at=NOW))
    )
    assert one.description == "new"


def test_two_skills_of_one_repository_and_ids_with_no_scheme_stay_apart():
    assert len(merged((GITHUB, thing("github:a/b/one")), (GITHUB, thing("github:a/b/two")))) == 2
    assert len(merged((GITHUB, thing("pdf")), (NPM, thing("pdf")))) == 2


def test_a_package_takes_a_repositorys_stars_only_if_it_is_named_back():
    package = thing("npm:pdf", url=REPOSITORY, npm_name="pdf", pin=Pin("version", "1.0.0"))
    repository = {"stars": 5000, "pin": Pin("commit", "a" * 40)}
    [one] = merged((NPM, package), (GITHUB, thing("github:acme/pdf", npm_name="pdf", **repository)))
    assert (one.id, one.stars, one.tier, one.pin.kind) == ("npm:pdf", 5000, 2, "version")
    [one] = merged((NPM, package), (GITHUB, thing("github:acme/pdf", **repository)))
    assert (one.id, one.npm_name, one.pin.kind) == ("github:acme/pdf", None, "commit")
    assert one.sources == ("github", "npm")


def test_an_impostor_beside_the_real_package_gets_nothing():
    found = merged(
        (GITHUB, thing("github:acme/pdf", npm_name="pdf", stars=5000)),
        (NPM, thing("npm:pdf", url=REPOSITORY)),
        (NPM, thing("npm:pdff", url=REPOSITORY)),
    )
    assert {c.id: (c.stars, c.tier) for c in found} == {"npm:pdf": (5000, 2), "npm:pdff": (None, 3)}


def test_a_registry_entry_and_its_package_are_one_server():
    [one] = merged((GITHUB, thing("mcp:io.acme/pdf", npm_name="pdf")), (NPM, thing("npm:pdf")))
    assert (one.id, one.kind, one.mcp_role) == ("mcp:io.acme/pdf", "mcp", "server")


@pytest.mark.parametrize(
    ("claimed", "description", "kind", "role"),
    [
        ("plugin", "An MCP server for Postgres", "mcp", "server"),
        ("plugin", "提供天气数据的MCP服务器", "mcp", "server"),
        ("ui", "A manager panel: install and manage your MCP servers", "ui", "manager"),
        ("mcp", "MCP server manager", "plugin", "manager"),
        ("plugin", "A client for any MCP server", "plugin", "client"),
        ("plugin", "An MCP bridge to the browser", "plugin", "bridge"),
        ("mcp", "Things to do with MCP", "plugin", "unknown"),
        ("skill", "How to write an MCP server", "skill", "unknown"),
        ("plugin", "A dark theme", "plugin", None),
    ],
)
def test_kind_mcp_needs_evidence_of_a_server(claimed, description, kind, role):
    [one] = merged((GITHUB, thing("github:a/b", description, kind=claimed)))
    assert (one.kind, one.mcp_role) == (kind, role)


def test_evidence_of_a_server_may_come_from_another_source():
    [one] = merged(
        (GITHUB, thing("github:a/b", "Query Postgres", kind="plugin")),
        (NPM, thing("github:a/b", "", tags=["mcp-server"])),
    )
    assert one.kind == "mcp"


PAIRS = st.lists(
    st.tuples(
        st.sampled_from([GITHUB, NPM, outside(name="lists")]),
        st.builds(
            thing,
            st.sampled_from(["github:acme/pdf", "github:ACME/pdf", "npm:a", "npm:b", "mcp:c", "d"]),
            st.sampled_from(["", "one", "an MCP server"]),
            url=st.sampled_from([None, REPOSITORY]),
            npm_name=st.sampled_from([None, "a", "b"]),
            stars=st.none() | st.integers(0, 3),
        ),
    ),
    max_size=7,
)


@given(PAIRS, st.randoms(use_true_random=False))
def test_merging_ignores_order_and_loses_no_source(pairs, random):
    found = merged(*pairs)
    assert merged(*random.sample(pairs, len(pairs))) == found
    assert {name for c in found for name in c.sources} == {source.name for source, _ in pairs}
