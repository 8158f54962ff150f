import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import Settings, SourceFailure
from capscout.sources import programs
from capscout.sources.npm.client import Npm, Registries, parse_npmrc
from capscout.sources.npm.search import repository_of
from tests.servers.npm import NpmServer


@pytest.fixture
def npmrc(capscout_isolated):
    return lambda content: (capscout_isolated / ".npmrc").write_bytes(content.encode())


@pytest.mark.parametrize(
    "content",
    [
        "registry=http://r.test/npm/",
        "\ufeff; mine\r\nRegistry = http://r.test/npm ; at work\r\n",
        '#registry=http://old.test\nregistry="http://r.test/npm"\n[other]\nregistry=http://no.test',
        "registry=http://${HOST}/npm",
    ],
)
def test_the_registry_is_the_users_however_it_is_typed(npmrc, content):
    npmrc(content)
    assert Registries(Settings(env={"HOST": "r.test"})).url_for() == "http://r.test/npm"


def test_settings_win_over_the_environment_and_that_over_the_file(npmrc):
    npmrc("registry=http://file.test\n@acme:registry=http://scope.test")
    env = {"NPM_CONFIG_REGISTRY": "http://env.test"}
    named = Settings(env=env, sources={"npm": {"url": "http://named.test"}})
    assert Registries(named).url_for("@acme/a") == "http://named.test"
    assert Registries(Settings(env=env)).url_for("a") == "http://env.test"
    assert Registries(Settings(env=env)).url_for("@acme/a") == "http://scope.test"


def test_a_projects_npmrc_is_never_read():
    settings = Settings(env={})
    (settings.cwd / ".npmrc").write_text("registry=http://stranger.test")
    assert Registries(settings).url_for() == ""


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_with_no_npmrc_npm_itself_is_asked_outside_the_project(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "_QUERY_SECONDS", 60)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/npmrc").write_text("registry=http://global.test/")
    settings = Settings(env={**os.environ, "PREFIX": str(tmp_path)})
    (settings.cwd / "package.json").write_text("{}")
    (settings.cwd / ".npmrc").write_text("registry=http://stranger.test")
    assert Registries(settings).url_for() == "http://global.test"


def test_an_npm_that_lies_in_the_project_is_not_run():
    settings = Settings(env={"PATH": "."})
    (settings.cwd / "npm").write_text("#!/bin/sh\necho http://stranger.test")
    (settings.cwd / "npm").chmod(0o755)
    assert Registries(settings).url_for() == ""


def test_a_file_that_is_not_text_is_named(capscout_isolated):
    (capscout_isolated / ".npmrc").write_bytes("registry=x".encode("utf-16"))
    with pytest.raises(SourceFailure, match=r"\.npmrc.*UTF-8"):
        Registries(Settings())


async def test_the_registrys_token_goes_to_it_alone(npmrc, new_http):
    with NpmServer() as server, NpmServer() as elsewhere:
        server.token = "s3cret"
        own = server.add("@acme/a")["dist"]["tarball"]
        foreign = elsewhere.add("@acme/a")["dist"]["tarball"]
        npmrc(f"registry={server.url}\n{server.url.removeprefix('http:')}/:_authToken=s3cret")
        npm = Npm(Settings(), new_http())
        assert list((await npm.package("@acme/a"))["versions"]) == ["1.0.0"]
        assert (await npm.tarball("@acme/a", own)).startswith(b"\x1f\x8b")
        with pytest.raises(SourceFailure, match="private address"):
            await npm.tarball("@acme/a", foreign)
        assert (server.requests[0].target, elsewhere.requests) == ("/@acme%2Fa", [])


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "a?b", "@a/..", ""])
async def test_what_is_no_packages_name_is_not_asked_for(new_http, name):
    with pytest.raises(SourceFailure, match="not a package's name"):
        await Npm(Settings(), new_http()).package(name)


@pytest.mark.parametrize(
    ("repository", "named"),
    [
        ("a/b", "github:a/b"),
        ("github:a/b#main", "github:a/b"),
        ({"url": "git+ssh://git@github.com/a/b.git", "directory": "./p/c"}, "github:a/b/p/c"),
        ("gitlab:a/b", None),
        ({"url": "https://gitlab.com/a/b"}, None),
        (7, None),
    ],
)
def test_a_repository_is_read_in_each_of_npms_spellings(repository, named):
    folder = repository_of({"repository": repository})
    assert (folder and folder.id) == named


@given(st.text("ab =;#\"'${}?\r\n/:"))
def test_no_noise_costs_a_later_line(noise):
    assert parse_npmrc(f"{noise}\nregistry=r", {})["registry"] == "r"
