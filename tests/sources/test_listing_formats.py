import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.values.identity import GitHubFolder
from capscout.sources.ard.entries import read_entries
from capscout.sources.dsh import read_data_script, read_harness_list, read_plugin_list
from capscout.sources.marketplaces import read_marketplace
from capscout.sources.mcp_registry.server_json import read_entry, read_registry_page
from capscout.sources.well_known import read_skill_index
from tests.servers.listings import OFFICIAL, ard_entry

SHA = "a" * 40
SITE = "https://example.com"
HOME = GitHubFolder("ann", "market")


def as_json(value):
    return json.dumps(value).encode()


def plugins(*records, home=HOME, **fields):
    return read_marketplace(as_json({"name": "m", "plugins": records, **fields}), home)


def skills(*records):
    return read_skill_index(as_json({"skills": records}), f"{SITE}/index.json", SITE)


def server(**fields):
    return {"server": {"name": "io.github.ann/notes", "version": "2.0.0", **fields}}


@pytest.mark.parametrize(
    ("source", "id", "pin", "ref"),
    [
        ("./a/b/", "github:ann/market/a/b", None, None),
        ("bare", "github:ann/market/root/bare", None, None),
        ({"source": "github", "repo": "bo/p", "ref": "v1"}, "github:bo/p", None, "v1"),
        ({"source": "url", "url": "git@github.com:bo/p.git", "sha": SHA}, "github:bo/p", SHA, None),
        ({"source": "git-subdir", "url": "bo/p", "path": "./x"}, "github:bo/p/x", None, None),
        ({"source": "npm", "package": "@bo/p", "version": "1.2.3"}, "npm:@bo/p", "1.2.3", None),
        ({"source": "npm", "package": "p", "version": "^1.2"}, "npm:p", None, "^1.2"),
    ],
)
def test_a_plugin_has_the_id_and_pin_of_its_source(source, id, pin, ref):
    record = {"name": "p", "source": source}
    (plugin,) = plugins(record, metadata={"pluginRoot": "./root"}).candidates
    assert (plugin.id, plugin.pin and plugin.pin.value, plugin.distribution.ref) == (id, pin, ref)


@pytest.mark.parametrize(
    "source",
    [
        "./relative",
        {"source": "url", "url": "file:///home/ann/p.git"},
        {"source": "npm", "package": "p", "registry": SITE},
        {"source": "command", "command": "make plugin"},
    ],
)
def test_a_plugin_out_of_reach_borrows_no_other_things_identity(source):
    record = {"name": "p", "source": source, "homepage": "https://github.com/good/repo"}
    (plugin,) = plugins(record, home=None).candidates
    assert (plugin.id, plugin.url, plugin.npm_name) == ("p@m", None, None)
    assert "cannot read" in plugin.notes[0]


def test_malformed_plugins_are_counted_in_one_error():
    bad = [
        None,
        {"name": "up", "source": "./../other"},
        {"name": "github:a/b", "source": "./x"},
        {"name": "short", "source": {"source": "github", "repo": "a/b", "sha": "abc123"}},
    ]
    result = plugins({"name": "p", "source": "./p"}, *bad)
    (error,) = result.errors
    assert (len(result.candidates), error.kind) == (1, "record")
    assert error.error.startswith("4 malformed records")


def test_a_listing_with_no_sound_record_has_changed_shape():
    with pytest.raises(FormatError, match="none of its 2 records"):
        plugins({"title": "a"}, {"title": "b"})


def test_a_server_names_its_package_its_folder_and_its_required_secrets():
    variables = [
        {"name": "KEY", "isRequired": True, "isSecret": True},
        {"name": "SPARE_KEY", "isSecret": True},
        {"name": "PORT", "isRequired": True},
    ]
    package = {"registryType": "npm", "identifier": "@ann/notes", "version": "1.4.0"}
    packages = [{"registryType": "oci", "identifier": "n:1"}, package]
    package["environmentVariables"] = variables
    repository = {"url": "https://github.com/ann/servers", "subfolder": "src/notes"}
    record = server(packages=packages, repository=repository, remotes=[{"url": SITE}])
    found = read_entry(record | {"_meta": {OFFICIAL: {"status": "deprecated"}}}).candidate
    assert (found.id, found.name, found.mcp_role) == ("mcp:io.github.ann/notes", "notes", "server")
    assert (found.npm_name, found.version, found.endpoint) == ("@ann/notes", "1.4.0", None)
    assert GitHubFolder.from_url(found.url).id == "github:ann/servers/src/notes"
    assert (found.needs.variables, found.deprecated) == (("KEY", "PORT"), True)
    assert found.distribution == Distribution(packages=tuple(packages), remotes=({"url": SITE},))


def test_a_server_with_no_package_is_a_hosted_endpoint():
    found = read_entry(server(name="com.stripe/mcp", remotes=[{"url": SITE}])).candidate
    assert (found.name, found.endpoint, found.version) == ("stripe-mcp", SITE, "2.0.0")


@pytest.mark.parametrize(
    "fault", [{"digest": "md5:1"}, {"url": "file:a"}, {"name": "../a"}, {"type": "exe"}]
)
def test_a_skill_that_breaks_the_index_format_costs_only_itself(fault):
    good = {"name": "a", "type": "archive", "url": "a.zip", "digest": "sha256:" + "A" * 64}
    result = skills(good, good | fault)
    assert [skill.pin.value for skill in result.candidates] == ["sha256:" + "a" * 64]
    assert len(result.errors) == 1


@pytest.mark.parametrize(
    ("media", "url", "id", "form"),
    [
        (
            "application/ai-skill",
            "https://github.com/a/b/blob/main/c/SKILL.md",
            "github:a/b/c",
            None,
        ),
        ("application/ai-skill+md", "pkg:npm/%40a/b@1.0.0", "npm:@a/b", None),
        ("application/agent-skills+zip", "/get?id=7", "well-known:example.com/get/x", "archive"),
        ("application/ai-skill", "/s/x.tar.gz", "well-known:example.com/s/x", "archive"),
        (
            'text/markdown; profile="urn:air:agent-skills"',
            "/.well-known/agent-skills/x/SKILL.md",
            "well-known:example.com/x",
            "skill-md",
        ),
        ("application/a2a-agent-card+json", "/x.json", "ard:urn:air:example.com:x", None),
    ],
)
def test_an_ard_entry_has_the_id_of_what_it_points_at(media, url, id, form):
    (found,) = read_entries([ard_entry("x", "", media, url=url)], SITE, SITE).candidates
    assert (found.id, getattr(found.distribution.download, "type", None)) == (id, form)


def test_a_bundle_is_opened_and_what_is_no_capability_is_counted():
    inner = [ard_entry("x", ""), ard_entry("rows", "", "application/parquet"), {"type": 1}]
    bundle = ard_entry("all", "", "application/ai-catalog+json", data={"entries": inner})
    found = read_entries([bundle], SITE, SITE)
    assert (len(found.candidates), found.note) == (
        1,
        "left out 1 entry of type application/parquet",
    )
    assert found.errors[0].error.startswith("1 malformed record")


def test_half_an_emoji_spoils_only_itself():
    (plugin,) = read_plugin_list(
        as_json([{"npm": "a", "description": "🙂 \\ud83d \ud83d"}])
    ).candidates
    assert plugin.description == "🙂 \\ud83d \ufffd"


def test_a_data_script_that_needs_running_is_refused():
    with pytest.raises(FormatError, match="not valid JSON"):
        read_data_script(b"window.__DSH_DATA__ = (() => ({plugins: []}))();")


def test_a_listed_plugin_may_be_described_in_two_languages():
    record = {"npm": "dsh-csv", "description": {"zh": "解析", "en": "Parse"}, "stars": None}
    (plugin,) = read_plugin_list(as_json({"plugins": [record]})).candidates
    assert (plugin.id, plugin.description, plugin.stars) == ("npm:dsh-csv", "Parse 解析", None)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_bullet_takes_its_kind_from_the_heading_above(newline):
    page = """\ufeff## MCP Servers
- [Contents](#contents)
* **[a/b](https://github.com/a/b "title")** - Serves things. `⭐1,204`
```
## Skills
```
### More
- [a/real-name](https://github.com/a/c/tree/main/plugin)
## Build Guides
- [a/d](https://github.com/a/d): Guides
- [A site](https://example.com)
- No link
"""
    result = read_harness_list(page.replace("\n", newline).encode())
    assert [(c.id, c.name, c.kind, c.description, c.stars) for c in result.candidates] == [
        ("github:a/b", "b", "mcp", "Serves things.", 1204),
        ("github:a/c/plugin", "real-name", "mcp", "", None),
        ("github:a/d", "d", "plugin", "Guides", None),
    ]
    assert "2 bullets" in result.note


def test_nothing_in_the_real_listings_is_lost(shared_data):
    def real(name):
        return (shared_data / "listings" / name).read_bytes()

    market = read_marketplace(real("claude-marketplace.json"), HOME)
    assert (len(market.candidates), market.errors) == (286, ())
    assert sum(plugin.pin is not None for plugin in market.candidates) == 233
    script = read_data_script(real("awesome-dsh-plugins.txt"))
    assert (len(script.candidates), script.errors) == (299, ())
    page = real("awesome-deepseek-harness.txt")
    bullets = [line for line in page.splitlines() if line.startswith(b"- [") and b"](http" in line]
    listed = read_harness_list(page)
    assert (len(listed.candidates), listed.note[:18]) == (len(bullets) - 3, "left out 3 bullets")
    assert len(Counter(candidate.kind for candidate in listed.candidates)) == 9


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(
        ["http://[", "https://github.com/a/b", "../x", "npm", "9999-99-99", "\ud800"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def counts(result):
    return len(result.candidates), len(result.errors)


def ard_counts(records):
    found = read_entries(records, SITE, SITE)
    left_out = ["one entry of another type"] if found.note else []
    return len([*found.candidates, *found.links, *left_out]), len(found.errors)


def registry_counts(records):
    page = read_registry_page({"servers": records})
    return len(page.entries), len(page.problems)


GIT = {"source": "url", "url": "a/b", "path": "c", "sha": SHA, "ref": "main"}
PACKAGE = {"registryType": "npm", "identifier": "a", "environmentVariables": [{"name": "K"}]}
SERVER = server(description="d", title="t", packages=[PACKAGE], repository={"url": SITE})
SAMPLES = [
    (lambda r: counts(plugins(*r)), {"name": "p", "source": GIT, "tags": ["a"], "skills": ["./a"]}),
    (lambda r: counts(skills(*r)), {"name": "a", "description": "d", "files": ["SKILL.md"]}),
    (lambda r: counts(skills(*r)), {"name": "a", "type": "archive", "url": "a", "digest": None}),
    (lambda r: counts(read_plugin_list(as_json(r))), {"npm": "a", "stars": 1, "category": "c"}),
    (registry_counts, SERVER | {"_meta": {OFFICIAL: {"updatedAt": "2026-01-01T00:00:00Z"}}}),
    (ard_counts, ard_entry("x", "d", tags=["a"], updatedAt="2026-01-01")),
    (ard_counts, ard_entry("x", "d", "application/mcp-server+json", data=SERVER["server"])),
]


def spoiled(value):
    """The value with any one part of it replaced."""
    if not isinstance(value, dict | list):
        return VALUES
    keys = list(value) if isinstance(value, dict) else range(len(value))

    def put(key, part):
        changed = value.copy()
        changed[key] = part
        return changed

    parts = [st.builds(put, st.just(key), spoiled(value[key])) for key in keys]
    return st.one_of(*parts, VALUES)


@pytest.mark.parametrize(("read", "good"), SAMPLES)
def test_a_spoiled_record_is_read_or_counted_and_its_neighbour_stands(read, good):
    @settings(max_examples=40)
    @given(spoiled(good))
    def check(record):
        assert read([good, record]) in ((2, 0), (1, 1))

    check()


@given(
    st.lists(
        st.sampled_from(["## ", "- [a](", "https://github.com/a/b", ")", "⭐", "9", ",", "\n", "`"])
    )
)
def test_any_markdown_is_read_without_a_traceback(pieces):
    page = "## Skills\n- [a](https://github.com/a/first)\n" + "".join(pieces)
    assert read_harness_list(page.encode()).candidates[0].id == "github:a/first"
